package parse_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/resound/resound/renderer/internal/parse"
	"github.com/resound/resound/schema/format"
)

func TestCheckAcceptsWhatProgramsAccept(t *testing.T) {
	for name, files := range map[string][]string{
		"yaml":       {"", "a: 1\n---\nb: !Ref x\n...\n", "%YAML 1.2\n---\na: &x [1]\nb: *x\n", "? [a]\n: 1\n", `a: "\/"`},
		"json":       {"1", "{\n// why\n\"a\": \"//\", /* b */ }", `{"a": 1, "a": 2}`},
		"toml":       {"", "when = 2031-04-09\n[[a]]\n[[a]]\nb = inf\n"},
		"properties": {"a\nb c\\\n  d\n! e\nf=\\", "caf\xe9=1"},
		"dotenv":     {"export A=1\nB\nC = 'x\ny'\na.b=$(id) # c\nD=a\\\n b c\n"},
		"ini":        {"top=1\n[mysqld]\nskip-name-resolve\n!includedir /x\n[mysqld]\n", "global\n  bind *:80\n", "[a]\nk =\n  [1,\n  2]\n"},
		"text":       {"{"},
	} {
		for _, file := range files {
			for _, saved := range []string{file, "\ufeff" + strings.ReplaceAll(file, "\n", "\r\n")} {
				if err := parse.Check(name, []byte(saved)); err != nil {
					t.Errorf("%s %q: %v", name, saved, err)
				}
			}
		}
	}
}

func TestCheckNamesTheLineAndNoValue(t *testing.T) {
	for _, c := range []struct {
		format, file string
		line         int
	}{
		{"yaml", "a: 1\nb: hunter2: c\n", 2},
		{"yaml", "a: *hunter2\n", 0},
		{"json", "{\n\"a\": \"hunter2\",\n}", 3},
		{"json", "", 1},
		{"toml", "a = 1\nb = hunter2\n", 2},
		{"toml", "a = 1\n\na = 2\n", 3},
		{"properties", "a=1\nb=C:\\users\\hunter2\n", 2},
		{"dotenv", "A=1\nB='hunter2\n", 2},
		{"dotenv", "A=1\nno hunter2\n", 2},
		{"ini", "[a]\nb=1\n[hunter2\n", 3},
	} {
		err := parse.Check(c.format, []byte(c.file))
		if bad, ok := errors.AsType[*parse.Error](err); !ok || bad.Line != c.line || strings.Contains(bad.Reason, "hunter2") {
			t.Errorf("%s %q: %v, want line %d", c.format, c.file, err, c.line)
		}
	}
}

func TestInputPastTheLimitsIsRefused(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	deep := strings.Repeat("[", 200) + strings.Repeat("]", 200)
	for _, c := range []struct {
		format     format.Format
		file, want string
	}{
		{format.YAML, bomb, "more than 200000 values"},
		{format.YAML, "a: &a [*a]", "nested"},
		{format.YAML, deep, "nested"},
		{format.JSON, deep, "nested"},
		{format.TOML, "a = " + deep, "nested"},
		{format.TOML, strings.Repeat("a.", 200) + "a = 1", "nested"},
		{format.TOML, "a = " + strings.Repeat("[", 1<<18), "nest"},
		{format.TOML, strings.Repeat("a.", 30_000) + "a = 1", "more than 20000 keys"},
		{format.INI, strings.Repeat("#", 8<<20+1), "larger"},
	} {
		if _, err := parse.Read(c.format, []byte(c.file)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %.20q: %v, want %q", c.format, c.file, err, c.want)
		}
	}
}
