package bloomfilter

import (
	"bytes"
	"context"
	"encoding"
	"encoding/gob"
	"encoding/json"
	jsonv2 "encoding/json/v2"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

// What every filter type promises, whatever its kind.

// A specimen is a filter that holds the keys 0 to 599.
type specimen struct {
	filter any
	empty  func() any // a target for unmarshalling; nil if saving must fail
}

func specimens(t *testing.T) map[string]specimen {
	fill := func(f Filter) any {
		for i := range 600 {
			f.Put(key(i))
		}
		return f
	}
	verified := func(f Filter) *VerifiedFilter {
		v, err := NewVerifiedFilter(f, func(context.Context, any) (bool, error) { return true, nil })
		must(t, err)
		return v
	}
	cuckoo, err := NewCuckooFilterWithSeed(1000, 7)
	must(t, err)
	for i := range 600 {
		must(t, cuckoo.Insert(cuckooKey(i)))
	}
	view, err := NewView(fixture(t, "mitz64.bin"))
	must(t, err)
	table, _ := newTable(t, Fingerprint16, 1024)
	rotating, err := NewRotatingFilter(100, 0.01, 1e15)
	must(t, err)
	return map[string]specimen{
		"BloomFilter":    {open(t, "mitz64.bin"), func() any { return new(BloomFilter) }},
		"ScalableFilter": {fill(newScalable(t, 100, 0.01)), func() any { return new(ScalableFilter) }},
		"RotatingFilter": {fill(rotating), func() any { return new(RotatingFilter) }},
		"VerifiedFilter": {verified(open(t, "mitz64.bin")), func() any { return verified(new(BloomFilter)) }},
		"Typed":          {NewTyped(open(t, "mitz64.bin"), StringFunnel(UTF8)), func() any { return NewTyped(new(BloomFilter), StringFunnel(UTF8)) }},
		"CuckooFilter":   {cuckoo, func() any { return new(CuckooFilter) }},
		"RedisFilter":    {stubbedFilter(nil), nil},
		"View":           {view, nil},
		"CuckooTable":    {table, nil},
	}
}

func TestEveryTypeWithLookupsHasASpecimen(t *testing.T) {
	names, err := filepath.Glob("*.go")
	must(t, err)
	all, found := specimens(t), 0
	for _, name := range names {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		must(t, err)
		for _, declaration := range file.Decls {
			if method, ok := declaration.(*ast.FuncDecl); ok && method.Recv != nil && method.Name.Name == "MightContain" {
				ast.Inspect(method.Recv.List[0].Type, func(node ast.Node) bool {
					if id, ok := node.(*ast.Ident); ok && id.IsExported() && id.Name != "T" {
						if found++; all[id.Name].filter == nil {
							t.Errorf("%s has no specimen", id.Name)
						}
					}
					return true
				})
			}
		}
	}
	if found != len(all) {
		t.Errorf("found %d types for %d specimens", found, len(all))
	}
}

func TestEveryFilterIsSavedWholeOrNotAtAll(t *testing.T) {
	codecs := map[string]func(from, to any) error{
		"JSON": func(from, to any) error {
			text, err := json.Marshal(from)
			if err == nil && to != nil {
				must(t, json.Unmarshal(text, to))
			}
			return err
		},
		"JSON v2": func(from, to any) error {
			text, err := jsonv2.Marshal(from)
			if err == nil && to != nil {
				must(t, jsonv2.Unmarshal(text, to))
			}
			return err
		},
		"gob": func(from, to any) error {
			var stream bytes.Buffer
			err := gob.NewEncoder(&stream).Encode(from)
			if err == nil && to != nil {
				must(t, gob.NewDecoder(&stream).Decode(to))
			}
			return err
		},
		"WriteFile": func(from, to any) error {
			filter, _ := from.(io.WriterTo)
			name := filepath.Join(t.TempDir(), "f")
			err := WriteFile(name, filter)
			if err == nil && to != nil {
				data, _ := os.ReadFile(name)
				must(t, to.(encoding.BinaryUnmarshaler).UnmarshalBinary(data))
			}
			return err
		},
	}
	for name, s := range specimens(t) {
		for codec, transfer := range codecs {
			if s.empty == nil || name == "VerifiedFilter" && !strings.HasPrefix(codec, "JSON") {
				if transfer(s.filter, nil) == nil {
					t.Errorf("%s through %s gives no error", name, codec)
				}
				continue
			}
			restored := s.empty()
			must(t, transfer(s.filter, restored))
			lookup := reflect.ValueOf(restored).MethodByName("MightContain")
			for i := range 600 {
				if !lookup.Call([]reflect.Value{reflect.ValueOf(key(i)).Convert(lookup.Type().In(0))})[0].Bool() {
					t.Fatalf("%s through %s lost key %d", name, codec, i)
				}
			}
		}
	}
	for name, s := range specimens(t) {
		value := reflect.ValueOf(s.filter).Elem().Interface()
		if text, err := json.Marshal(value); err == nil && len(text) < 600 {
			t.Errorf("%s by value is saved as %s", name, text)
		}
		text, err := jsonv2.Marshal(value)
		if want, wantErr := json.Marshal(s.filter); (err == nil) != (wantErr == nil) || err == nil && !bytes.Equal(text, want) {
			t.Errorf("%s by value is saved by JSON v2 as %.80s, with error %v", name, text, err)
		}
	}
	text, err := json.Marshal(*specimens(t)["Typed"].filter.(*Typed[string]))
	must(t, err)
	wantError(t, json.Unmarshal(text, new(Typed[string])), ErrUninitialized, "NewTyped")
}

func TestBothJSONPackagesWriteAndReadTheSameValues(t *testing.T) {
	for want, value := range map[string]any{
		`{"definite_negatives":1,"backend_reads":2,"false_positives":3,"verify_time_ns":4000}`: VerifiedCounters{1, 2, 3, 4 * time.Microsecond},
		`"01000000000000000200000000000000"`:                                                   Digest{1, 2},
		`{"bits":1,"set_bits":2,"fill_ratio":0.5,"hash_functions":3,"estimated_fpp":1e-9,"approximate_count":4,"bytes":5,"layers":6,"generation":7}`: Stats{1, 2, 0.5, 3, 1e-9, 4, 5, 6, 7},
	} {
		first, err := json.Marshal(value)
		must(t, err)
		second, err := jsonv2.Marshal(value)
		must(t, err)
		fromFirst, fromSecond := reflect.New(reflect.TypeOf(value)), reflect.New(reflect.TypeOf(value))
		must(t, json.Unmarshal([]byte(want), fromFirst.Interface()))
		must(t, jsonv2.Unmarshal([]byte(want), fromSecond.Interface()))
		if string(first) != want || string(second) != want || fromFirst.Elem().Interface() != value || fromSecond.Elem().Interface() != value {
			t.Errorf("%T is written as %s and %s, and read as %v and %v", value, first, second, fromFirst, fromSecond)
		}
	}
}

func TestEveryFilterPrintsAndLogsAsOneShortLine(t *testing.T) {
	for name, s := range specimens(t) {
		for _, filter := range []any{s.filter, reflect.New(reflect.TypeOf(s.filter).Elem()).Interface()} {
			var text, structured strings.Builder
			slog.New(slog.NewTextHandler(&text, nil)).Info("", "filter", filter)
			slog.New(slog.NewJSONHandler(&structured, nil)).Info("", "filter", filter)
			lines := []string{text.String(), structured.String()}
			for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%d", "%x"} {
				lines = append(lines, fmt.Sprintf(verb+"\n", filter))
			}
			for _, line := range lines {
				if len(line) > 250 || !strings.Contains(line, name+"{") || strings.Count(line, "\n") != 1 || strings.Contains(line, "bytes=") != (filter == s.filter) {
					t.Errorf("%s: %.300s", name, line)
				}
			}
		}
	}
}
