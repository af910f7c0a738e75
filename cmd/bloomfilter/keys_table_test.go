package main

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func TestTablesAsPeopleSaveThemGiveTheSameSnapshot(t *testing.T) {
	want := invoke("a@x\nb, \"c\"\n", "build", "-o", "-").out
	for _, c := range []struct{ name, content, flags string }{
		{"k.csv", "id,email\n1,a@x\n2,\"b, \"\"c\"\"\"\n", "-column EMAIL"},
		{"k.csv", byteOrderMark + "\"Email\",id\r\na@x,1\r\n,3\r\n,\r\n\r\n\"Email\",id\r\n\"b, \"\"c\"\"\",2", "-column email"},
		{"k.csv", "The \"big\" export\n,,\n\nEmail\nid, Email ,note\n1,a@x,\"two\nlines\"\n2,\"b, \"\"c\"\"\",\n", "-column email"},
		{"k.txt", "sep=;\nid;email\n1;a@x\n2;\"b, \"\"c\"\"\"\n", "-column email -separator ;"},
		{"k.TSV", "id\temail\n1\ta@x\n2\t\"b, \"\"c\"\"\"\n", "-column email"},
		{"k.csv", "a@x\n\"b, \"\"c\"\"\"\n", ""},
		{"k.csv", "a@x\nb, \"c\"\n", "-whole-lines"},
		{"k.csv", "id,email\n1,a@x\n" + byteOrderMark + "Email,ID\n\"b, \"\"c\"\"\",2\n", "-column email"},
		{"k.csv", "id,email,via\n1,a@x,email\n2,\"b, \"\"c\"\"\",12\" vinyl\n", "-column email"},
		{"k.csv", "# a \"list\n1,a@x\n\n2,\"b, \"\"c\"\"\",more\n", "-field 2 -comment #"},
		{"k.txt", "# blocked\r\na@x\r\n#\r\nb, \"c\"\r\n", "-comment #"},
		{"k.tsv", "title\temail\n\"Heroes\ta@x\nbar 12\"\tb, \"c\"\n", "-column email"},
		{"k.tsv", "12\" vinyl\ta@x\n\"so\" it goes\tb, \"c\"\n", "-field 2"},
		{"k.tsv", "email\tnote\tn\na@x\t\"two\nlines\"\t1\nb, \"c\"\t2\t\"three\n\nlines\"\n", "-column email"},
		{"k.tsv", "email\tnote\na@x\t\"Heroes\nb, \"c\"\t\"Low", "-column email"},
		{"k.csv", "2023,2024\n1,a@x\n2,\"b, \"\"c\"\"\"\n", "-column 2024"},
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
		{"id,email\n1,\"" + strings.Repeat("x\n", maxKeySize), "email", "never closed"},
		{"id,email\n1,a\n2, b\n", "email", "k.csv:3: the key has white space"},
		{"red,1\ngreen,2\n", "1", "k.csv:1: the cell \"1\" may be a value"},
		{"red,1\ngreen,2\n", "2", "-field 2"},
		{"red,a\ngreen,b\n", "1", "-field"},
		{"name,email,notes\nSmith,John,j@example.org,\n", "email", "k.csv:2: the row has 4 fields"},
		{"Sorted by:,Email,\nemail,name,city\na@x,Al,Rome\n", "email", "k.csv:2: this row and line 1"},
		{"Sorted by:,Email\nDate:,today\nemail,name\na@x,Al\n", "email", "k.csv:3: this row and line 1"},
		{"id,email,name\n1,a,Al\nemail,id,city\nb,2,Rome\n", "email", "k.csv:3: this row and line 1"},
		{"id,email\n\"1,2\"3,a\n", "email", "k.csv:2: a field has more text"},
		{"\xff\xfei\x00d\x00", "id", "UTF-16"},
	} {
		invoke("", "build", "-o", "-", "-column", c.column, namedFile(t, "k.csv", c.content)).want(t, 2, c.mention)
	}
}

func TestTSVQuotesThatCanBeReadInTwoWaysAreRefused(t *testing.T) {
	for content, line := range map[string]string{
		"key\tnote\na\t\"Heroes\nb\nc\tbar 12\"\n": "k.tsv:3: ",
		"key\tnote\n\"Heroes\tbar 12\"\n":          "k.tsv:2: ",
	} {
		invoke("", "build", "-o", "-", "-column", "key", namedFile(t, "k.tsv", content)).want(t, 2, line, "save the file as CSV")
	}
}

func TestAQuotedColumnOnStandardInputIsNotMisread(t *testing.T) {
	const table = "\"a\"\n\"b, c\"\n"
	snapshot := tempFile(t, invoke("", "build", "-o", "-", namedFile(t, "q.csv", table)).out)
	invoke(table, "query", snapshot).want(t, 2, "standard input:1: ", "-field 1", "-whole-lines")
	wantContent(t, invoke(table, "query", "-field", "1", snapshot).out, "maybe\ta\nmaybe\tb, c\n")
	invoke(table, "query", "-whole-lines", snapshot).want(t, 1)
}

func TestAMissingFieldStopsABuild(t *testing.T) {
	wantContent(t, invoke(" a\t b  c\n", "build", "-field", "2", "-separator", " ", "-o", "-").out, invoke("b", "build", "-o", "-").out)
	invoke("a b\nc\n", "build", "-field", "2", "-separator", " ", "-o", "-").want(t, 2, ":2: ", "fewer than 2 fields")
	invoke("a,b\nc\n", "build", "-field", "2", "-o", "-").want(t, 2, ":2: ", "-field is 2")
}

// Any text can be read, and any key that encoding/csv writes comes back.
func FuzzKeyTable(f *testing.F) {
	f.Add("title\nid,key\n1,\"a\"\"\"\n")
	f.Fuzz(func(t *testing.T, text string) {
		keys := func(table string) (all []string, err error) {
			space := keepSpace
			format := keyFormat{space: &space, column: "key"}
			reader := keyReader{keyFormat: &format}
			err = reader.readFile(console{in: iotest.HalfReader(strings.NewReader(table))}, "-", "", func(b *block) error {
				for _, r := range b.records {
					if r.key != nil {
						all = append(all, string(r.key))
					}
				}
				return nil
			})
			return all, err
		}
		if _, err := keys(text); err != nil && !strings.HasPrefix(err.Error(), "standard input:") {
			t.Fatalf("%q has no place", err)
		}
		for _, flags := range [][]string{{"-field", "2"}, {"-column", "key", "-separator", "tab"}} {
			kept := invoke(text, append([]string{"filter", "-v", "-space", "keep", fixture("mitz64_empty.bin")}, flags...)...)
			if kept.status == 0 && flags[0] == "-field" && kept.out != text && !strings.HasPrefix(text, gzipMark) {
				t.Fatalf("the lines became %q", kept.out)
			}
		}
		var table strings.Builder
		must(t, csv.NewWriter(&table).WriteAll([][]string{{"id", "key"}, {"1", "first"}, {"2", text}}))
		if got, err := keys(table.String()); text != "" && !strings.Contains(text, "\r") && (err != nil || !slices.Equal(got, []string{"first", text})) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}
