package diff

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/resound/resound/schema"
)

// A Phrase is our own words around quotes of other people's text. The quotes
// lie between marks that they cannot contain, so that each output can set them
// apart in its own way, and none can be taken for markup.
type Phrase string

const (
	openQuote, closeQuote = "\x02", "\x03"
	maxQuote              = 300
	fewNames, manyNames   = 6, 20
	// Up to shortTargets targets are always named one by one.
	shortTargets = 3
)

func (p Phrase) String() string { return p.with("", "") }

// MarshalText leaves the marks out.
func (p Phrase) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

func (p Phrase) with(before, after string) string {
	return strings.NewReplacer(openQuote, before, closeQuote, after).Replace(string(p))
}

// sayf quotes each argument.
func sayf(format string, quotes ...string) Phrase {
	args := make([]any, len(quotes))
	for i, q := range quotes {
		args[i] = openQuote + printable(clip(q, maxQuote)) + closeQuote
	}
	return Phrase(fmt.Sprintf(format, args...))
}

// phrases quotes a list, of which it names about limit.
func phrases(names []string, limit int) (p Phrase) {
	for i, name := range names {
		if i == limit && len(names) > limit+1 {
			return p + Phrase(" and "+number(len(names)-i)+" more")
		}
		if i > 0 {
			p += ", "
		}
		p += sayf("%s", name)
	}
	return p
}

// printable escapes what could steer a terminal or hide from a reader.
func printable(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) || r == '\t' {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

func clip(s string, runes int) string {
	if short := fmt.Sprintf("%.*s", runes, s); len(short) < len(s) {
		return short + "…"
	}
	return s
}

func number(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", number(n/1000), n%1000)
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

func duration(d time.Duration) string {
	return strings.Replace(strings.Replace(d.String(), "m0s", "m", 1), "h0m", "h", 1)
}

func amount(a schema.Amount) string {
	if a.PerMillion == 0 {
		return strconv.Itoa(a.Hosts)
	}
	return strconv.FormatFloat(float64(a.PerMillion)/10_000, 'f', -1, 64) + "%"
}

func describePolicy(p schema.Policy) Phrase {
	var order, steps, facts []string
	for _, sel := range p.Order {
		order = append(order, string(sayf("%s", sel.String())))
	}
	for _, step := range p.Steps {
		steps = append(steps, amount(step))
	}
	fact := func(holds bool, text string) {
		if holds {
			facts = append(facts, text)
		}
	}
	usual := schema.DefaultPolicy()
	fact(order != nil, strings.Join(order, ", then "))
	fact(steps != nil, "steps of "+strings.Join(steps, ", "))
	fact(steps == nil && p.Batch == 0, "all hosts at once")
	fact(p.Batch > 0, count(p.Batch, "host")+" at a time")
	fact(p.Bake > 0, "bakes "+duration(p.Bake))
	fact(p.Tolerate != schema.Amount{}, "tolerates "+amount(p.Tolerate))
	fact(p.Timeout != usual.Timeout, "times out after "+duration(p.Timeout))
	fact(p.MinHosts != usual.MinHosts, "needs "+count(p.MinHosts, "host"))
	fact(p.ForgetAfter != usual.ForgetAfter, "forgets hosts after "+duration(p.ForgetAfter))
	fact(p.Halt, "halts on failure")
	return Phrase(strings.Join(facts, "; "))
}

func appsOf(places []Place) (apps []string) {
	for _, p := range places {
		apps = append(apps, p.App)
	}
	return slices.Compact(apps)
}

// nameTargets writes env/* for all of an env, where the list would be long.
func (r *Report) nameTargets(targets []schema.Target) Phrase {
	if len(targets) > shortTargets && len(targets) == len(r.targets) {
		return Phrase("all " + count(len(targets), "target"))
	}
	missing := map[string]int{}
	for _, t := range r.targets {
		missing[t.Env]++
	}
	for _, t := range targets {
		missing[t.Env]--
	}
	var names []string
	for _, t := range targets {
		if len(targets) > shortTargets && missing[t.Env] == 0 {
			t.IDC = "*"
		}
		names = append(names, t.String())
	}
	return phrases(slices.Compact(names), manyNames)
}

// A scope is apps that each have exactly these targets.
type scope struct {
	apps    []string
	targets Phrase
}

// scopes takes places that are sorted by app.
func (r *Report) scopes(places []Place) (scopes []scope) {
	targets := map[string][]schema.Target{}
	for _, p := range places {
		targets[p.App] = append(targets[p.App], p.Target)
	}
	index := map[Phrase]int{}
	for _, app := range appsOf(places) {
		named := r.nameTargets(targets[app])
		i, ok := index[named]
		if !ok {
			i, scopes = len(scopes), append(scopes, scope{targets: named})
			index[named] = i
		}
		scopes[i].apps = append(scopes[i].apps, app)
	}
	return scopes
}

// namePlaces names about limit apps for each set of targets.
func (r *Report) namePlaces(places []Place, limit int) (p Phrase) {
	scopes := r.scopes(places)
	for i, s := range scopes {
		if i == limit {
			return p + Phrase("; and apps in "+count(len(scopes)-i, "more set")+" of targets")
		}
		if i > 0 {
			p += "; "
		}
		p += phrases(s.apps, limit) + " in " + s.targets
	}
	return p
}
