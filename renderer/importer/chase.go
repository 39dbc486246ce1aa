package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/resound/resound/renderer/internal/parse"
	"github.com/resound/resound/schema/format"
)

// A shorter secret would be found everywhere, and one shorter than
// shortestUnique inside ordinary words.
const (
	shortestChased = 4
	shortestUnique = 10
)

// maxSealed bounds the search for repeats, which tries every secret everywhere.
const maxSealed = 1000

// chaseSecrets makes sure that no secret is left anywhere else: a value or a
// source that repeats one is a secret too, and a comment loses it.
func chaseSecrets(files []*file) error {
	found := 0
	for _, f := range files {
		if found += len(f.secrets); found > maxSealed {
			return fmt.Errorf("with %s there are more than %d likely secrets; import fewer files at once, or store it whole with \"resound secret set\"", f.Name, maxSealed)
		}
	}
	repeats := anyOf(files)
	for _, f := range files {
		if f.doc != nil {
			f.chase(repeats)
		}
		f.repeat = f.repeatIn(repeats)
		slices.SortStableFunc(f.secrets, func(a, b *secret) int { return cmp.Compare(a.line, b.line) })
	}
	return nil
}

func (f *file) chase(repeats *regexp.Regexp) {
	known := map[*parse.Node]*secret{}
	for _, s := range f.secrets {
		known[s.node] = s
	}
	redact := func(comment string) string {
		if start, end := secretInLine(comment); end > 0 {
			comment = comment[:start] + "<sealed>" + comment[end:]
		}
		return repeats.ReplaceAllLiteralString(comment, "<sealed>")
	}
	redactAll := func(comments []string) {
		for i := range comments {
			comments[i] = redact(comments[i])
		}
	}
	redactAll(f.doc.End)
	f.doc.Root.Walk(func(path string, n, _ *parse.Node) {
		redactAll(n.Above)
		n.Beside = redact(n.Beside)
		if len(repeats.FindString(n.Key)) >= shortestUnique && f.reason == "" {
			f.reason = (&parse.Error{Line: n.Line, Reason: "this key repeats a secret, and a key cannot be sealed"}).Error()
		}
		switch s := known[n]; {
		case s == nil && n.Kind == format.String && repeats.MatchString(n.Scalar):
			f.found(path, n, 0, len(n.Scalar))
		case s != nil && (repeats.MatchString(n.Scalar[:s.start]) || repeats.MatchString(n.Scalar[s.end:])):
			s.start, s.end, s.value = 0, len(n.Scalar), n.Scalar
		case s != nil && n.Kind == format.Number && f.reason == "":
			f.reason = (&parse.Error{Line: n.Line, Reason: "a secret is a string, and this is a number; quote it"}).Error()
		}
	})
}

func (f *file) repeatIn(repeats *regexp.Regexp) *secret {
	text := parse.Text(f.Data)
	if m := repeats.FindStringIndex(text); m != nil {
		return &secret{line: 1 + strings.Count(text[:m[0]], "\n")}
	}
	return nil
}

// anyOf matches the secrets of the files.
func anyOf(files []*file) *regexp.Regexp {
	const longest = 200 // enough to know a long one by
	patterns := []string{`[^\s\S]`}
	for _, f := range files {
		for _, s := range f.secrets {
			value := []rune(s.value)
			if len(value) < shortestChased {
				continue
			}
			pattern := regexp.QuoteMeta(string(value[:min(len(value), longest)]))
			if len(value) < shortestUnique && word.MatchString(s.value) {
				pattern = `\b` + pattern + `\b`
			}
			patterns = append(patterns, pattern)
		}
	}
	slices.SortFunc(patterns, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	return regexp.MustCompile(strings.Join(slices.Compact(patterns), "|"))
}

var word = regexp.MustCompile(`^([A-Za-z]+|\d+)$`)
