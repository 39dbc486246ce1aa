//go:build unix

package renderer_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/resound/resound/renderer"
)

var costlyExpressions = []string{
	`n`, `"a${n}"`, `{ a = n, b = [n] }`, `n + 1`, `n < 5`, `n / 7`, `n * 0.37`, `n % 0.7`, `"1e-390" * n`, `"12" + n`, `local.big * local.big`,
	`local.big / (n + 3)`, `local.tiny / 7`, `local.tiny % local.tiny`, `local.digits + 1`, `1 + "${local.digits}x"`,
	`pow(n, 2)`, `pow(n, 0.5)`, `pow(0.7, 300)`, `pow(0.5, 1000.5)`, `ceil(n + 0.5)`, `max(local.fractions...)`, `abs(local.tiny)`, `abs(local.big)`,
	`parseint("${n}", 10)`, `parseint(local.digits, 10)`, `range(n)`, `range(0, 1, 0.01)`, `range(0, 1e-300, 1e-302)`, `range(1e30, 2e30, 1e28)`,
	`env == "prod"`, `local.fractions == local.fractions`, `local.deep == local.deep`, `local.wide == local.wide`, `local.decomposed == ""`,
	`contains(local.fractions, 0.5)`, `distinct(local.words)`, `distinct(local.fractions)`, `distinct(local.mixed)`, `distinct(local.objects)`,
	`distinct(local.unlike)`, `distinct([local.mixed, local.words])`, `distinct(concat(local.fractions, ["a"]))`, `distinct([local.deep, [local.deep]])`,
	`jsonencode(local.fractions)`, `jsonencode(local.objects)`, `jsonencode(local.text)`, `jsonencode(local.huge_keys)`,
	`yamlencode(local.objects)`, `yamlencode(local.words)`, `yamlencode(local.text)`, `yamlencode(local.deep)`,
	`upper(env)`, `upper(local.text)`, `title(local.accents)`, `upper(local.decomposed)`, `strlen(local.text)`, `substr(local.text, -1, 1)`, `chomp(env)`,
	`trim(local.accents, "${local.text}\u00e9")`, `replace(local.text, "a", "b")`, `replace(local.text, "a", "e\u0301\u0323e\u0301\u0323")`, `split("", local.text)`,
	`sha256(local.text)`, `indent(4000, "a\nb")`, `urlencode(local.accents)`, `base64encode(local.text)`, `urlencode(local.hosts)`, `"a${local.hosts}"`,
	`join(",", local.words)`, `sort(local.words)`, `compact(local.mixed)`, `flatten(local.deep)`, `flatten(local.objects)`, `reverse(local.fractions)`,
	`element(local.words, n)`, `element([local.huge_keys], n)`, `slice(local.objects, 0, 1)`, `chunklist(local.words, 1)`, `zipmap(local.words, local.words)`,
	`coalesce(local.mixed...)`, `coalesce(local.mixed, local.words)`, `coalesce("", env)`, `coalescelist(local.words)`,
	`format("%s-%d", env, n)`, `format("%.2f", n + 0.1)`, `format("%g", local.tiny)`, `format("%v", local.fractions)`, `format("%f", "1e-999")`,
	`format("%f", "0.${local.digits}")`, `format("%.4000f", 0.1)`, `format("%4000s", "")`, `format("%[1]9s%[1]9s%[1]9q", local.text)`, `formatlist("%s:%d", local.words, 80)`,
	`regex("[a-z]+", env)`, `regexreplace(env, "[^a-z]", "_")`, `regexall("a", local.text)`, `regexall("a*b|a", local.text)`, `regexreplace(local.text, "\\Ba*b|a", "")`,
	`regex("a{1000}b", env)`, `regex("(a?){50}b", local.text)`, `regex("(?i)[b-\\x{1e900}]", env)`, `regex("[\\pL\\pN\\p{Lu}]", env)`, `regex("^\\pL{200}$", env)`,
	`merge(local.wide, local.wide)`, `merge(local.huge_keys, local.huge_keys)`, `deepmerge(local.huge_keys, local.huge_keys)`, `keys(local.huge_keys)`, `keys(local.wide)`,
	`local.wide.word-x`, `local.long_keys[format("%0200d", 99)]`, `local.wide[local.text]`, `local.turns[local.text]`, `local.missing`,
}

func costlyFiles() map[string]fstest.MapFS {
	r := strings.Repeat
	source := func(name, text string) fstest.MapFS {
		return repo(appA, fmt.Sprintf("file %q { source = %[1]q }", name), "apps/a/"+name, text)
	}
	written := func(name, value string) fstest.MapFS {
		return repo(appA, costlyLocals+fmt.Sprintf("file %q { values = { for a in range(200) : \"k${a}\" => %s } }", name, value))
	}
	checked := func(value, schema string) fstest.MapFS {
		return repo(appA, costlyLocals+"file \"f.json\" {\nvalues = [for a in range(50) : "+value+"]\nschema = \"s.json\"\n}",
			"apps/a/s.json", `{"items": {"allOf": [`+r(schema+",", 9)+schema+`]}}`)
	}
	return map[string]fstest.MapFS{
		"dense":        withValue("[" + r("1,", 149_000) + "]"),
		"too dense":    withValue("[" + r("1,", 1_000_000) + "]"),
		"nearly full":  withValue("[" + r("1,", 149_000) + "]#" + r("x", 1_700_000)),
		"strings":      withValue("[" + r(`"",`, 99_000) + "]"),
		"objects":      withValue("[" + r(`{},`, 99_000) + "]"),
		"sums":         withValue("[" + r(`env+1,`, 74_000) + "]"),
		"attributes":   repo(appA, numbered(74_000, "a%d=1")),
		"blocks":       repo(appA, r("a{}\n", 74_000)),
		"stray":        withValue(r("@", 2_000_000)),
		"some stray":   withValue(r(";", 290_000)),
		"bad lines":    repo(appA, r("a\n", 149_000)),
		"escapes":      withValue(`"` + r(`\d`, 1_000_000) + `"`),
		"good escapes": withValue(`"` + r(`\n`, 1_000_000) + `"`),
		"dollars":      withValue(`"` + r(`$a`, 100_000) + `"`),
		"exponents":    withValue("[" + r("1e-390,", 20_000) + "]"),
		"functions":    withValue("[" + r("lowr(),", 20_000) + "]"),
		"variables":    withValue("[" + r("evn,", 149_000) + "]"),
		"comments":     withValue(r("/* ", 600_000)),
		"keys":         withValue("{\n" + numbered(20_000, `key_%d = "some value in ${env}"`) + "}"),
		"heredoc":      withValue("<<E\n" + r(r("x", 59)+"\n", 15_000) + "E"),
		"empty lines":  withValue("<<E\n" + r("\n", 50_000) + "E"),
		"addresses":    withValue(`"` + r("a.b ", 200_000) + `"`),
		"yaml source":  source("f.yaml", "["+r("1,", 200_000)+"]"),
		"json source":  source("f.json", "["+r("1,", 200_000)+"1]"),
		"toml source":  source("f.toml", numbered(20_000, "a%d=1")),
		"yaml keys":    source("f.yaml", numbered(20_000, "a%d: 1")),
		"ini source":   source("f.ini", r("a=1\n", 100_000)),
		"env source":   source("f.env", r("a=1\n", 100_000)),
		"to yaml":      written("f.yaml", "local.words"),
		"to toml":      written("f.toml", "local.objects"),
		"to json":      written("f.json", "local.fractions"),
		"to flat":      written("f.properties", "local.objects"),
		"escaped":      written("f.properties", "local.accents"),
		"long yaml":    written("f.yaml", "local.digits"),
		"bounds":       checked("local.fractions", `{"items": {"minimum": 0, "multipleOf": 0.1}}`),
		"long bounds":  checked("local.tiny", `{"minimum": 0, "multipleOf": 1e-300}`),
		"unique":       checked("local.fractions", `{"uniqueItems": true}`),
		"unique few":   checked("[for n in range(20) : concat(slice(local.fractions, 0, 9), [n])]", `{"uniqueItems": true}`),
		"enum":         checked("local.fractions", `{"items": {"not": {"enum": [`+r("0.5,", 20)+`0.7]}}}`),
		"pattern":      checked("local.text", `{"pattern": "(a?){50}$"}`),
		"types":        checked("local.words", `{"items": {"type": "string"}}`),
	}
}

// BenchmarkAStep shows whether work is charged for what it takes. Each case
// should report around 100 ns for a step, or less.
func BenchmarkAStep(b *testing.B) {
	for _, expr := range costlyExpressions {
		app := fmt.Sprintf(`file "f" { content = length([for a in local.turns : [for n in local.turns : can([a, n, %s])]]) }`, expr)
		benchmarkSteps(b, expr, repo(appA, costlyLocals+app))
	}
	for name, fsys := range costlyFiles() {
		benchmarkSteps(b, "files: "+name, fsys)
	}
}

func benchmarkSteps(b *testing.B, name string, fsys fstest.MapFS) {
	b.Run(strings.ReplaceAll(name, "/", "÷"), func(b *testing.B) {
		start, steps := cpuTime(b), 0
		for b.Loop() {
			r, err := renderer.Render(b.Context(), fsys)
			if err != nil {
				b.Fatal(err)
			}
			steps += r.Apps["a"].Steps()
		}
		b.ReportMetric(float64(cpuTime(b)-start)/float64(steps), "cpu-ns/step")
	})
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
