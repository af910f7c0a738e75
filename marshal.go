package bloomfilter

import (
	"encoding"
	"encoding/base64"
)

// What the marshalling methods of every filter share.

func appendText(b []byte, from encoding.BinaryMarshaler) ([]byte, error) {
	data, err := from.MarshalBinary()
	if err != nil {
		return b, err
	}
	if err := checkTextSize(b, int64(len(data))); err != nil {
		return b, err
	}
	return base64.StdEncoding.AppendEncode(b, data), nil
}

func checkTextSize(b []byte, binarySize int64) error {
	return unlimited.check(int64(len(b)) + (binarySize+2)/3*4)
}

func unmarshalText(text []byte, into encoding.BinaryUnmarshaler) error {
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return errorf(ErrInvalidSnapshot, "%v", err)
	}
	return into.UnmarshalBinary(data)
}

// notByValue is embedded in each filter whose methods need a pointer. Given such
// a filter by value, encoding/json sees only this field. Without it, JSON would
// write {} and report success.
type notByValue struct{ ByValue refusesJSON }

type refusesJSON struct{}

func (refusesJSON) MarshalText() ([]byte, error) {
	return nil, errorf(ErrInvalidArgument, "a filter cannot be marshalled by value; pass a pointer to it, or to what holds it")
}
