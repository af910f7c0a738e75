//go:build go1.22
// +build go1.22

package main

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"
)

func TestTablesAsPeopleSaveThemGiveTheSameSnapshot(t *testing.T) {
	want := invoke("a@x\nb, \"c\"\n", "build", "-o", "-").out
	for _, c := range []struct{ name, content, flags string }{
		{"k.csv", "id,email\n1,a@x\n2,\"b, \"\"c\"\"\"\n", "-column EMAIL"},
		{"k.csv", mark + "\"Email\",id\r\na@x,1\r\n,3\r\n,\r\n\r\n\"Email\",id\r\n\"b, \"\"c\"\"\",2", "-column email"},
		{"k.csv", "The \"big\" export\n,,\n\nEmail\nid, Email ,note\n1,a@x,\"two\nlines\"\n2,\"b, \"\"c\"\"\",,\n", "-column email"},
		{"k.txt", "sep=;\nid;email\n1;a@x\n2;\"b, \"\"c\"\"\"\n", "-column email -separator ;"},
		{"k.TSV", "id\temail\n1\ta@x\n2\t\"b, \"\"c\"\"\"\n", "-column email"},
		{"k.csv", "a@x\n\"b, \"\"c\"\"\"\n", ""},
		{"k.csv", "a@x\nb, \"c\"\n", "-whole-lines"},
	} {
		args := append([]string{"build", "-o", "-", namedFile(t, c.name, c.content)}, strings.Fields(c.flags)...)
		wantContent(t, invoke("", args...).want(t, 0).out, want)
	}
	wantContent(t, invoke("n,key\n1,key-1\n", "query", "-column", "key", fixture("mitz64.bin")).out, "maybe\tkey-1\n")
}

func TestBadTablesSayWhatToDo(t *testing.T) {
	for _, c := range []struct{ content, column, mention string }{
		{"id,email\n1,a\n", "", "-column NAME"},
		{"id;email\n1;a\n", "", "-whole-lines"},
		{"Title\nid,mail\n1,a\n", "email", `["id" "mail"]`},
		{"id;email\n1;a\n", "email", "-separator"},
		{"email,Email\na,b\n", "email", "two columns"},
		{"name,email\nAl,a\nSmith, Jo,b\n", "email", "k.csv:3: the row has 3 fields"},
		{"name,email\nAl,a\nTotal: 1\n", "email", "k.csv:3: the row has 1 fields"},
		{"id,email\n1,a\n2,\"b\n3,c\n", "email", "k.csv:3: "},
		{"id,email\n1,\"" + strings.Repeat("x\n", maxLineSize), "email", "never closed"},
		{"id,email\n1,a\n2, b\n", "email", "k.csv:3: the key has white space"},
		{"\xff\xfei\x00d\x00", "id", "UTF-16"},
	} {
		invoke("", "build", "-o", "-", "-column", c.column, namedFile(t, "k.csv", c.content)).want(t, 2, c.mention)
	}
}

// Any text can be read, and any key that encoding/csv writes comes back.
func FuzzKeyTable(f *testing.F) {
	f.Add("title\nid,key\n1,\"a\"\"\"\n")
	f.Fuzz(func(t *testing.T, text string) {
		keys := func(table string) (all []string, err error) {
			space := keepSpace
			format := keyFormat{space: &space, column: "key"}
			err = format.source(console{in: strings.NewReader(table)}, nil, "-")(func(key []byte) error {
				all = append(all, string(key))
				return nil
			})
			return all, err
		}
		if _, err := keys(text); err != nil && !strings.HasPrefix(err.Error(), "standard input:") {
			t.Fatalf("%q has no place", err)
		}
		var table strings.Builder
		must(t, csv.NewWriter(&table).WriteAll([][]string{{"id", "key"}, {"1", "first"}, {"2", text}}))
		if got, err := keys(table.String()); text != "" && !strings.Contains(text, "\r") && (err != nil || !slices.Equal(got, []string{"first", text})) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}
