package main

import (
	"encoding/csv"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/bloomfilter/bloomfilter"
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
		{"k.csv", "# a \"list\n1,a@x,\n\n2,\"b, \"\"c\"\"\",more\n", "-field 2 -comment #"},
		{"k.txt", "# blocked\r\na@x\r\n#\r\nb, \"c\"\r\n", "-comment #"},
		{"k.tsv", "title\temail\n\"Heroes\ta@x\nbar 12\"\tb, \"c\"\n", "-column email"},
		{"k.tsv", "12\" vinyl\ta@x\n\"so\" it goes\tb, \"c\"\n", "-field 2"},
		{"k.tsv", "email\tnote\tn\na@x\t\"two\nlines\"\t1\nb, \"c\"\t2\t\"three\n\nlines\"\n", "-column email"},
		{"k.tsv", "email\tnote\na@x\t\"Heroes\nb, \"c\"\t\"Low", "-column email"},
		{"k.csv", "Name;Email\nAl, Jr;a@x\nBo;\"b, \"\"c\"\"\"\n", "-column email"},
		{"k.txt", "Name\tEmail\nAl;Jr\ta@x\nBo\tb, \"c\"\n", "-column email"},
		{"k.csv", "\"1\", \"a@x\", A\n2, \"b, \"\"c\"\"\" , B\n", "-field 2 -space trim"},
		{"k.tsv", "note\temail\n\"two\nlines\"\ta@x\n\tb, \"c\"\n", "-column email"},
		{"k.tsv", "a@x\t\"Main St\nTown\"\tUS\nb, \"c\"\t\"High St\nCity\"\tUK\n", "-field 1"},
		{"k.tsv", "id\t\"Home\naddress\"\temail\n1\t\"a\nb\"\ta@x\n2\t\tb, \"c\"\n", "-column email"},
		{"k.txt", "a@x\n  # b\nb, \"c\"\n", "-comment #"},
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
		{"id|email\n1|a\n", "email", "-separator"},
		{"email,id\na,1\nb;2\n", "email", "k.csv:3: the row has another separator"},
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
		"key\n\"two\nlines\"\n":                    "k.tsv:3: ",
		"key\tnote\n\"Heroes\tbar 12\"\n":          "k.tsv:2: ",
	} {
		invoke("", "build", "-o", "-", "-column", "key", namedFile(t, "k.tsv", content)).want(t, 2, line, "save the file as CSV")
	}
}

func TestAQuotedColumnOnStandardInputIsNotMisread(t *testing.T) {
	const table = "\"a\"\n\"b, c\"\n"
	snapshot := tempFile(t, invoke("", "build", "-o", "-", namedFile(t, "q.csv", table)).out)
	invoke(table, "query", snapshot).want(t, 2, "standard input:1: ", "-field 1", "-whole-lines")
	wantContent(t, invoke(table, "query", "-field", "1", "-separator", ",", snapshot).out, "maybe\ta\nmaybe\tb, c\n")
	invoke(table, "query", "-whole-lines", snapshot).want(t, 1)
}

func TestAMissingFieldStopsABuild(t *testing.T) {
	wantContent(t, invoke(" a\t b  c\n", "build", "-field", "2", "-separator", " ", "-o", "-").out, invoke("b", "build", "-o", "-").out)
	invoke("a b\nc\n", "build", "-field", "2", "-separator", " ", "-o", "-").want(t, 2, ":2: ", "fewer than 2 fields")
	invoke("a,b\nc\n", "build", "-field", "2", "-separator", ",", "-o", "-").want(t, 2, ":2: ", "-field is 2")
}

// keyCommands gives the arguments of each command that reads keys, up to its flags and file.
func keyCommands(t *testing.T) map[string][]string {
	return map[string][]string{
		"build":  {"build", "-o", "-"},
		"add":    {"add", tempFile(t, read(t, fixture("mitz64_empty.bin"))), "-force"},
		"filter": {"filter", "-v", fixture("mitz64_empty.bin")},
		"dedupe": {"dedupe"},
	}
}

func utf16LE(text string) string {
	return string(new(bloomfilter.Sink).PutString(text, bloomfilter.UTF16LE).Bytes())
}

func TestEveryCommandAppliesEachRuleToEveryRow(t *testing.T) {
	table, log := lines("name,%d@x", 0, 30000), lines("word %d", 0, 30000)
	for _, c := range []struct{ name, content, flags, mention string }{
		{"k.log", "a,b c\n", "-field 1", "-separator"},
		{"k.csv", "a@x;1,50\n", "-field 1", ":1: the row has a semicolon"},
		{"k.csv", table + "a@x;1,50\n", "-field 1", ":30001: the row has a semicolon"},
		{"k.csv", table + "Smith,Jr,b@x\n", "-field 2", ":30001: the row has 3 fields"},
		{"k.csv", "Smith,Jr,b@x\nAl,a@x\n", "-field 2", ":2: the row has 2 fields"},
		{"k.csv", table + "a," + strings.Repeat("x", maxKeySize+1) + "\n", "-field 2", "longer than 1048576"},
		{"k.csv", table + utf16LE("Al,a@x\r\n"), "-field 2", ":30001: the line has a NUL"},
		{"k.csv", "name,email\n" + table + "\xff\xfe" + utf16LE("日本,a@x\r\n"), "-column email", ":30002: the line has a NUL"},
		{"k.csv", "a,1\rb,2\r", "-field 1", "carriage return"},
		{"k.log", "a 1\rb 2", "-field 1 -separator=_", "carriage return"},
		{"k.log", log + "a 1\rb 2\r", "-field 1 -separator=_", ":30001: the line has a carriage return"},
		{"k.txt", "a\rb\r", "", "carriage return"},
		{"k.txt", "\xff\xfe" + utf16LE("日本\n"), "", "UTF-16"},
		{"k.txt", log + utf16LE("ab\n"), "", ":30001: the line has a NUL"},
		{"k.csv", "# id,url\n1,a\n", "-comment # -column url", "in the comment on line 1, which is no header; use -field 2 -separator ','"},
		{"k.log", "#fields\tts\tip\tport\n1\ta\t80\n", "-comment # -column ip", "use -field 2 -separator tab"},
		{"k.log", "#Fields: ts ip port\n1 a 80\n", "-comment # -column ip -separator=_", "use -field 2 -separator ' '"},
		{"k.log", "#fields\tts\tip\tport\n1\ta\t80\n", "-column ip", "-comment '#' -field 2"},
		{"k.csv", "id,email\n1,a\nemail\nb\n", "-column email", ":3: this row and line 1"},
		{"k.txt", "a\t1\n", "-field 1 -separator ,", "correct -separator"},
		{"k.csv", "first,last\na,b\n", "-column first -column last", "given twice"},
	} {
		flags := strings.Fields(c.flags)
		for i := range flags {
			flags[i] = strings.Replace(flags[i], "_", " ", 1)
		}
		for command, args := range keyCommands(t) {
			t.Run(command+" "+c.flags, func(t *testing.T) {
				invoke("", slices.Concat(args, flags, []string{namedFile(t, c.name, c.content)})...).want(t, 2, c.mention)
			})
		}
	}
}

func TestAListsLineMustBeOnlyItsKey(t *testing.T) {
	want := invoke("192.0.2.1\n", "build", "-o", "-").out
	for _, list := range []string{"192.0.2.1\t7\n", "# spam\n192.0.2.1 # spam\n"} {
		invoke(list, "build", "-comment", "#", "-o", "-").want(t, 2, "-field", "-whole-lines")
		invoke(list, "filter", "-comment", "#", fixture("mitz64.bin")).want(t, 2, "-field", "-whole-lines")
		invoke(list, "build", "-comment", "#", "-whole-lines", "-o", "-").want(t, 0)
		wantContent(t, invoke(list, "build", "-comment", "#", "-field", "1", "-separator", " ", "-o", "-").out, want)
	}
	invoke("http://a/#b\n", "build", "-comment", "#", "-o", "-").want(t, 0)
}

func TestInOneColumnEveryRowBelowTheHeaderIsAKey(t *testing.T) {
	wantContent(t, invoke("word\nWord\nzebra\nword\n", "build", "-column", "word", "-o", "-").out, invoke("Word\nzebra\nword\n", "build", "-o", "-").out)
}

func TestNothingIsPrintedUntilTheColumnOrFieldHasBeenSeen(t *testing.T) {
	for _, command := range []string{"filter", "dedupe"} {
		args := keyCommands(t)[command]
		for _, flags := range [][]string{{"-column", "mail"}, {"-field", "3", "-separator", ","}, {"-field", "3", "-separator", " "}} {
			for _, rows := range []int{5, 50000} {
				wantContent(t, invoke("id,email\n"+lines("%d,a b", 0, rows), slices.Concat(args, flags)...).want(t, 2, "no row has").out, "")
			}
		}
		words := slices.Concat(args, []string{"-field", "3", "-separator", " ", "-comment", "#"})
		for _, log := range []string{lines("short %d", 0, 50000) + "a b c\nshort\n", "# only a comment\n\n"} {
			wantContent(t, invoke(log, words...).want(t, 0).out, log)
		}
	}
}

func TestADashIsNoNumberInALog(t *testing.T) {
	const log = "a -\nb 42\nc -\nd 42\n"
	flags := []string{"-field", "2", "-separator", " ", "-funnel", "long"}
	wantContent(t, invoke(log, append([]string{"filter", fixture("funnel_long.bin")}, flags...)...).want(t, 0).out, "b 42\nd 42\n")
	wantContent(t, invoke(log, append([]string{"dedupe"}, flags...)...).want(t, 0).out, "a -\nb 42\nc -\n")
	wantContent(t, invoke("-\n-\n", "dedupe", "-funnel", "uuid").want(t, 0).out, "-\n-\n")
	wantContent(t, invoke("-\n-\n", "dedupe").want(t, 0).out, "-\n")
	invoke(log, append([]string{"build", "-o", "-"}, flags...)...).want(t, 2, "decimal")
}

func TestALongRowTakesMemoryInProportion(t *testing.T) {
	const size = 4 << 20
	for _, row := range []string{"key-1" + strings.Repeat(",", size) + "\n", "key-1,\"" + strings.Repeat("a \"\"b\"\"\n", size/8) + "\"\n"} {
		path := namedFile(t, "k.csv", row)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		r := invoke("", "filter", "-field", "1", fixture("mitz64.bin"), path)
		runtime.ReadMemStats(&after)
		wantContent(t, r.want(t, 0).out, row)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 30*size { // the race detector doubles what slices.Grow takes
			t.Errorf("a row of %d bytes took %d in all", len(row), allocated)
		}
	}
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
		for _, flags := range [][]string{{"-field", "2", "-separator", ","}, {"-column", "key", "-separator", "tab"}} {
			kept := invoke(text, append([]string{"filter", "-v", "-space", "keep", fixture("mitz64_empty.bin")}, flags...)...)
			if kept.status == 0 && flags[0] == "-field" && strings.TrimSuffix(kept.out, "\n") != strings.TrimSuffix(text, "\n") && !strings.HasPrefix(text, gzipMark) {
				t.Fatalf("the lines became %q", kept.out)
			}
		}
		var table strings.Builder
		must(t, csv.NewWriter(&table).WriteAll([][]string{{"id", "key"}, {"1", "first"}, {"2", text}}))
		if got, err := keys(table.String()); text != "" && !strings.ContainsAny(text, "\r\x00") && utf8.ValidString(text) && (err != nil || !slices.Equal(got, []string{"first", text})) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}
