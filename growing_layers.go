package bloomfilter

// A stack is a growing set of layers, without a lock: a whole ScalableFilter,
// or one generation of a RotatingFilter. New keys go into the newest layer.
type stack struct {
	layers   layers
	capacity int64 // keys that the newest layer can take at its rate
	held     int64 // keys that it has taken; capacity+1 past the cap
}

// layers are oldest first. They are only ever appended to, so once they are
// shared a lookup can hold on to a slice of them without the lock.
type layers []*bitArray

func (l layers) has(d Digest) bool {
	for i := len(l) - 1; i >= 0; i-- { // the newest hold the most keys
		if l[i].has(d) {
			return true
		}
	}
	return false
}

func (l layers) addTo(s *Stats) {
	for _, a := range l {
		s.add(a.summary())
	}
}

func newStack(g growth) (s stack) {
	s.open(g, g.keys)
	return s
}

// open adds a layer for about the given keys, if the cap leaves room for one
// that is worth having.
func (s *stack) open(g growth, keys int64) {
	var used Stats
	s.layers.addTo(&used)
	words, capacity := g.size(len(s.layers), keys, used.Bytes)
	if len(s.layers) > 0 && (capacity <= s.capacity/2 || len(s.layers) == maxLayers) {
		return
	}
	_, hashes := g.target(len(s.layers))
	*s = stack{append(s.layers, newBitArray(mitz64, int(words), hashes)), capacity, 0}
}

// put stores a key that no layer holds yet, and reports whether it did. Past
// the cap it returns ErrOverCapacity for every key, since by then a new one can
// pass for a duplicate.
func (s *stack) put(g growth, d Digest, shared bool) (added bool, err error) {
	if added = !s.layers.has(d); added {
		if s.held == s.capacity {
			s.open(g, 2*s.capacity)
		}
		s.layers[len(s.layers)-1].put(d, shared)
		if !s.overCapacity() {
			s.held++
		}
	}
	if s.overCapacity() {
		return added, ErrOverCapacity
	}
	return added, nil
}

func (s *stack) overCapacity() bool { return s.held > s.capacity }
