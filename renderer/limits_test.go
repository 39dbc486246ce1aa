package renderer_test

import (
	"strings"
	"testing"
)

func TestInputPastALimitIsRefused(t *testing.T) {
	const n, deep, steps = 10_000, "levels deep", "steps to evaluate"
	r := strings.Repeat
	for name, c := range map[string][2]string{
		"brackets":     {r("[", n) + r("]", n), deep},
		"a few":        {r("[", 300) + r("]", 300), deep},
		"mismatched":   {r("[)", n), deep},
		"signs":        {r("!", n) + "true", deep},
		"conditionals": {r("true ? 1 : ", n) + "2", deep},
		"splats":       {"[]" + r("[*]", n), deep},
		"directives":   {`"` + r("%{if true}", n) + r("%{endif}", n) + `"`, deep},
		"digits":       {r("9", n), "400 digits"},
		"size":         {`"` + r("x", 2<<20) + `"`, "at most 2 MiB"},
		"loops":        {`[for a in [range(999)] : [for b in a : [for c in a : [for d in a : 1 if false]]]]`, steps},
		"doubled text": {r(`[for x in `, 40) + `["xx"]` + r(` : "${x}${x}"]`, 40), "larger than 8 MiB"},
		"doubled list": {r(`[for x in `, 40) + `[1]` + r(` : [x, x]]`, 40), steps},
		"encodings":    {r(`base64encode(`, 90) + `host.name` + r(`)`, 90), "larger than 8 MiB"},
		"width":        {`format("%999999999d", 1)`, steps},
		"exponent":     {`format("%d", "1e999999999")`, steps},
		"indent":       {`indent(999999999, "a\nb")`, steps},
	} {
		fsys := withValue(c[0])
		fsys["apps/a/app.hcl"].Data = append(fsys["apps/a/app.hcl"].Data, `targets = ["staging"]`...)
		if got := messages(render(t, fsys)); !strings.Contains(got, c[1]) {
			t.Errorf("%s: got %.300q, want %q", name, got, c[1])
		}
	}
}

func TestALargeFlatFileIsAccepted(t *testing.T) {
	got := content(t, render(t, withValue("["+strings.Repeat("-1, ", 5000)+"]")), prodBJ)
	if n := strings.Count(got, "-1"); n != 5000 {
		t.Errorf("got %d items", n)
	}
}
