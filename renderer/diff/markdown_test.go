package diff_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

var (
	fencePattern = regexp.MustCompile("^ {0,3}(`{3,})")
	spanPattern  = regexp.MustCompile("`[^`]+`")
)

// prose returns what Markdown would interpret: all but code blocks and spans.
func prose(t *testing.T, markdown string) (text string) {
	t.Helper()
	if len(markdown) > commentLimit || !utf8.ValidString(markdown) {
		t.Errorf("the comment has %d bytes; valid: %t", len(markdown), utf8.ValidString(markdown))
	}
	open := 0
	for line := range strings.Lines(markdown) {
		switch fence := fencePattern.FindStringSubmatch(line); {
		case open == 0 && fence != nil:
			open = min(len(fence[1]), 255) // as GitHub counts
		case open == 0:
			text += spanPattern.ReplaceAllString(line, "")
		case fence != nil && len(fence[1]) >= open && strings.TrimSpace(line) == fence[1]:
			open = 0
		}
	}
	if open > 0 {
		t.Error("a fence is left open")
	}
	return text
}

func TestALargeHostileDiffStaysTextAndLinksToTheRest(t *testing.T) {
	fences := "```\n" + strings.Repeat("`", 400) + "\n"
	const hostile = "@someone `x` </details> [a](https://evil.example) | <!-- resound -->"
	source := `file "a.txt" { source = "a.txt" }` + "\n"
	comment := compare(t, files{orders: source, "apps/orders/a.txt": fences + "old\n", "apps/search/app.hcl": conf("1")}, files{
		orders:                source + fmt.Sprintf("check { command = [%q] }", "\n\n"+hostile),
		"apps/orders/a.txt":   fences + strings.Repeat("上海的配置 ``` "+hostile+"\n", 2500),
		"apps/search/app.hcl": conf("small change"),
	}).Markdown(commentLimit, "https://resound.example/all")
	wantAll(t, comment, "+上海的配置 ``` @someone", "more lines", "+small change", "[see the whole diff](https://resound.example/all)")
	wantNone(t, prose(t, comment), "@someone", "evil", "<!--", "`", "上海")
}

func TestEverySectionGivesWayToTheLimit(t *testing.T) {
	change := files{}
	for n := range 200 {
		text := fmt.Sprintf("%d %s", n, strings.Repeat("长", 400))
		change[fmt.Sprintf("apps/app-%d/app.hcl", n)] = conf(strings.Repeat(text+"\n", 3)) + fmt.Sprintf("check { command = [%q] }", text)
		change[fmt.Sprintf("apps/bad-%d/app.hcl", n)] = fmt.Sprintf("targets = [%q]", "@someone "+text)
	}
	comment := compare(t, nil, change).Markdown(commentLimit, "")
	wantAll(t, comment, "### Does not render", "more diffs", "`resound diff` shows the whole", "Compares `main` at 1111111 with 2222222.")
	wantNone(t, prose(t, comment), "@someone", "长")
}

func TestTheChangeInALongLineIsShown(t *testing.T) {
	start := strings.Repeat("长", 1000)
	wantAll(t, compare(t, files{orders: conf(start + "old")}, files{orders: conf(start + "new")}).Markdown(commentLimit, ""), "长old\n+…长", "长new\n")
}

func TestAFloodOfOneTopicHidesNoOther(t *testing.T) {
	change := files{"resound.hcl": strings.Replace(fleet("prod"), "bj.example", "evil.example", 1), orders: gone}
	for n := range 200 {
		change[fmt.Sprintf("apps/app-%d/app.hcl", n)] = fmt.Sprintf(`check { command = ["%0200d"] }`, n) + "\n" + conf("1")
	}
	wantAll(t, compare(t, files{orders: conf("1")}, change).Markdown(commentLimit, ""), " more (commands)\n", "to `evil.example:7400`", "retired, so hosts keep")
}

func TestAChangedSignalOrStrategyIsCalledOut(t *testing.T) {
	const search = "apps/search/app.hcl"
	signal := func(name string) string {
		return conf("1") + fmt.Sprintf("reload {\nsignal = %q\npid_file = \"/run/a.pid\"\n}", name)
	}
	strategy := func(name string) string {
		return conf("1") + fmt.Sprintf("reload {\nstrategy = %q\nunit = \"a.service\"\n}", name)
	}
	comment := compare(t, files{orders: signal("HUP"), search: strategy("restart")}, files{orders: signal("TERM"), search: strategy("shutdown")}).Markdown(commentLimit, "")
	wantAll(t, comment, "the reload signal changes from `HUP` to `TERM`", "the reload strategy changes from `restart` to `shutdown`")
}
