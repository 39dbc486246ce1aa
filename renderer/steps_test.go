package renderer_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/resound/resound/renderer/internal/budget"
)

// costlyLocals are operands that are slow for their size.
var costlyLocals = `locals {
  turns     = range(1000)
  fractions = [for n in range(200) : n + 0.1]
  words     = [for n in range(200) : "word-${n}"]
  mixed     = concat(local.words, range(200))
  objects   = [for n in range(50) : { name = "n${n}", port = n, tags = ["a", "b"] }]
  unlike    = [for n in range(50) : { "k${n}" = n, tags = range(n % 5) }]
  wide      = { for w in local.words : w => 1 }
  long_keys = { for n in range(20) : format("%0200d", n) => 1 }
  huge_keys = { for n in range(8) : format("%30000s", n) => 1 }
  deep      = ` + strings.Repeat("[", 100) + "1" + strings.Repeat("]", 100) + `
  text      = replace(format("%4000s", ""), " ", "a")
  accents   = replace(format("%2000s", ""), " ", "e\u0301")
  decomposed = "%{for n in local.turns}e\u0301\u0323%{endfor}"
  digits    = replace(local.text, "a", "1")
  hosts     = "%{for n in local.turns}${host.name}%{endfor}"
  big       = ` + strings.Repeat("7", 190) + `
  tiny      = 0.` + strings.Repeat("0", 200) + strings.Repeat("7", 190) + `
}
`

// inStaging is withValue in one target, beside the costly locals.
func inStaging(expr string) fstest.MapFS {
	fsys := withValue(expr)
	fsys[appA].Data = append(fsys[appA].Data, "targets = [\"staging\"]\n"+costlyLocals...)
	return fsys
}

// A higher price can refuse a repository that passed, and a lower one lets a
// runaway take longer: see BenchmarkAStep before changing one.
func TestThePricesOfExpressions(t *testing.T) {
	// The difference that a second turn makes leaves out parsing and the locals.
	steps := func(expr, turns string) int {
		return render(t, inStaging(fmt.Sprintf("length([for n in [%s] : can(%s)])", turns, expr))).Apps["a"].Steps()
	}
	for expr, want := range map[string]int{
		`n + 1`:                                    9,
		`n / 7`:                                    34,
		`local.tiny * n`:                           964,
		`"1e-300" * n`:                             1023,
		`pow(n, 0.5)`:                              476,
		`range(n)`:                                 46,
		`range(0, n, 0.5)`:                         26432,
		`local.fractions == n`:                     208,
		`jsonencode(local.fractions)`:              224,
		`contains(local.words, n)`:                 709,
		`distinct(local.words)`:                    3830,
		`distinct(local.mixed)`:                    68687,
		`reverse(local.fractions)`:                 11200,
		`upper(env)`:                               31,
		`upper(local.decomposed)`:                  6812,
		`format("%s-%d", env, n)`:                  103,
		`format("%.2f", n)`:                        374,
		`regexreplace(env, "[^a-z]", "_")`:         176,
		`regexall("a", local.text)`:                68687,
		`merge(local.huge_keys)`:                   3758,
		`local.long_keys[format("%0200d", n + 9)]`: 25429,
	} {
		if got := steps(expr, "20, 20") - steps(expr, "20    "); got != want {
			t.Errorf("%s takes %d steps, want %d", expr, got, want)
		}
	}
}

func TestOneSlowCallIsRefused(t *testing.T) {
	for _, expr := range []string{
		`regexall("a*b|a", local.text)`,
		`regexreplace(local.text, "\\Ba*b|a", "")`,
		`regexall("^a|aa|\\Qb", local.text)`,
		`regex(replace(local.text, "aaaa", "a{1000}"), "")`,
		`regex("(?i)${replace(local.text, "aaaa", "[b-\\x{1e900}]")}", "")`,
		`distinct(concat(local.turns, local.turns, local.turns, ["a"]))`,
		`format("%f", "0.${local.digits}${local.digits}${local.digits}")`,
		`range(0, 1e-300, 1e-303)`,
	} {
		if got := messages(render(t, inStaging(expr))); !strings.HasPrefix(got, "apps/a/app.hcl:2:12: ") || !strings.Contains(got, "steps to evaluate") {
			t.Errorf("%s: got %.300q", expr, got)
		}
	}
}

func TestASchemaPaysForWhatItCompares(t *testing.T) {
	for _, c := range [][2]string{
		{"[for n in range(20) : local.fractions]", `{"items": {"items": {"not": {"enum": [` + strings.Repeat("0.5, ", 50) + `0.7]}}}}`},
		{`[for n in range(20) : "${local.text}${n}"]`, `{"items": {"pattern": "(a?){50}$"}}`},
	} {
		wantError(t, "steps to evaluate", "apps/a/s.json", c[1],
			appA, "targets = [\"staging\"]\n"+costlyLocals+"file \"f.json\" {\nschema = \"s.json\"\nvalues = "+c[0]+"\n}")
	}
}

func TestPayingEarlyKeepsASchemasReasons(t *testing.T) {
	for keywords, want := range map[string]string{
		`"enum": [2, 3]`: "value must be one of 2, 3", `"const": "z"`: "value must be 'z'", `"format": "ipv4"`: "'y' is not valid ipv4",
	} {
		wantError(t, "does not fit s.json: "+want, appA, "file \"f.json\" {\nschema = \"s.json\"\nvalues = [\"y\"]\n}",
			"apps/a/s.json", `{"$schema": "http://json-schema.org/draft-07/schema#", "items": {`+keywords+`}}`)
	}
}

// Every function that a service is likely to call, and lists longer than most.
const busyApp = `locals {
  shards = [for n in range(32) : format("%s-%02d.%s.%s.example", app, n, idc, env)]
  ports  = { for i, host in local.shards : host => 8000 + i * 2 }
}
file "f.yaml" {
  values = {
    brokers = join(",", formatlist("%s:%d", local.shards, 9092))
    zones   = sort(distinct([for host in local.shards : split(".", host)[1]]))
    weights = jsonencode({ for i, host in local.shards : host => i / 32 + 0.05 })
    heap    = format("%.1fg", max(0.5, length(local.shards) * 0.75))
    prefix  = upper(regexreplace("${app}-${env}", "[^a-z0-9]+", "_"))
    primary = [for host, port in local.ports : "${host}:${port}" if port % 8 == 0 && contains(["bj", "sh"], idc)]
    version = substr(sha256(yamlencode(local.ports)), 0, 12)
  }
}`

func TestFiveHundredBusyAppsFitInNineTargets(t *testing.T) {
	r := render(t, repo(appA, busyApp, "resound.hcl", "env \"e\" {\n"+numbered(9, `idc "i%d" {}`)+"}"))
	if got := r.Apps["a"].Steps(); messages(r) != "" || 500*got > budget.Whole.Steps {
		t.Errorf("one takes %d steps\n%s", got, messages(r))
	}
}

func TestLargeHonestFilesPass(t *testing.T) {
	for name, expr := range map[string]string{
		"keys":    "{\n" + numbered(20_000, `key_%d = "a value in ${env}"`) + "}",
		"heredoc": "<<E\n" + numbered(5000, "line %d of a script that has a glob such as /etc/* in it") + "E",
		"comment": "1 /*" + strings.Repeat("a.", 260_000) + "*/",
	} {
		if got := messages(render(t, inStaging(expr))); got != "" {
			t.Errorf("%s: %.300s", name, got)
		}
	}
}

func TestAFileThatIsDearToParseIsRefusedWhereItPassesTheLimit(t *testing.T) {
	r := strings.Repeat
	for want, expr := range map[string]string{
		":99999:3: the file passes 300000 tokens": "[\n" + r("1,\n", 150_000) + "]",
		":2:13: the file passes 300000 tokens":    `"` + r(`\d`, 300_000) + `"`,
		":2:14: this comment has no end":          "1 " + r("/* ", 1000),
		":1: this text has too many lines":        "<<E\n" + r(r("x", 39)+"\n", 40_000) + "E",
	} {
		if got := messages(render(t, withValue(expr))); strings.Count(got, "\n") != 1 || !strings.Contains(got, want) {
			t.Errorf("got %.300q, want %q", got, want)
		}
	}
}
