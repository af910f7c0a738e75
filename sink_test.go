package bloomfilter

import "testing"

func TestSinkMatchesGuavasPrimitiveSink(t *testing.T) {
	charsets := map[string]Charset{
		"UTF-8": UTF8, "UTF-16": UTF16, "UTF-16BE": UTF16BE, "UTF-16LE": UTF16LE, "ISO-8859-1": ISO88591, "US-ASCII": USASCII,
	}
	var s Sink
	methods := map[string]func(string) *Sink{
		"chars":   func(v string) *Sink { return s.PutUnencodedChars(string(unhex(t, v))) },
		"bytes":   func(v string) *Sink { return s.PutBytes(unhex(t, v)) },
		"boolean": func(v string) *Sink { return s.PutBoolean(integer(t, v) != 0) },
		"byte":    func(v string) *Sink { return s.PutByte(byte(integer(t, v))) },
		"char":    func(v string) *Sink { return s.PutChar(uint16(integer(t, v))) },
		"short":   func(v string) *Sink { return s.PutShort(int16(integer(t, v))) },
		"int":     func(v string) *Sink { return s.PutInt(int32(integer(t, v))) },
		"long":    func(v string) *Sink { return s.PutLong(integer(t, v)) },
		"float":   func(v string) *Sink { return s.PutFloat(float32(float(t, v))) },
		"double":  func(v string) *Sink { return s.PutDouble(float(t, v)) },
	}
	for name, charset := range charsets {
		methods[name] = func(v string) *Sink { return s.PutString(string(unhex(t, v)), charset) }
	}
	for _, row := range table(t, "sinks.tsv") {
		put := methods[row["method"]]
		s.Reset()
		s.PutByte(7)
		put(row["value"])
		if got := put(row["value"]).Bytes(); murmur3(got).h1 != uint64(integer(t, row["h1"])) {
			t.Errorf("%s of %s: Guava does not hash %x", row["method"], row["value"], got)
		}
	}
}

func TestSinkKeepsInvalidUTF8OnlyAsUTF8(t *testing.T) {
	got := new(Sink).PutString("\xff", UTF8).PutString("\xff", UTF16BE).PutString("\xff", ISO88591).Bytes()
	wantBytes(t, got, []byte("\xff\xff\xfd?"))
}

func TestUnknownCharsetPanics(t *testing.T) {
	wantPanic(t, ErrInvalidArgument, func() { new(Sink).PutString("a", USASCII+1) })
}
