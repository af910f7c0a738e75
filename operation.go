package bloomfilter

// An operation is what a call does with its key.
type operation uint8

const (
	lookUp      operation = iota
	putOrRenew            // a held key is stored again, so that it expires later
	putIfAbsent           // a held key is left as it is
)
