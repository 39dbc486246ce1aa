package lang

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/resound/resound/renderer/internal/diag"
	"github.com/resound/resound/renderer/internal/eval"
	"github.com/resound/resound/renderer/internal/syntax"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/format"
)

const (
	publicMode  fs.FileMode = 0o644
	privateMode fs.FileMode = 0o600

	// Content takes 4/3 of its size in a bundle.
	maxContentBytes = schema.MaxBundleBytes / 4 * 3
	bundleTooLarge  = "the files of this app add up to more than %d MiB; split the app"
)

var (
	contentAttrs = []string{"values", "source", "template", "content"}
	fileAttrs    = slices.Concat(contentAttrs, []string{"format", "path", "mode", "owner", "group"})
	fileShape    = syntax.Shape{Name: "a file block", Attrs: fileAttrs, Blocks: whenBlocks}

	modePattern    = regexp.MustCompile(`^0?[0-7]{3}$`)
	accountPattern = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.@-]{0,63}\$?$`)
)

type fileBlock struct {
	name   word
	layers layers
}

// fileBlocks returns the blocks sorted by name, as a bundle has them.
func (a *appRun) fileBlocks(d *document, blocks []*hclsyntax.Block) []fileBlock {
	var files []fileBlock
	for _, b := range blocks {
		before := len(a.report)
		f := fileBlock{label(b, 0), a.Fleet.layers(d, b, fileShape, fileAttrs)}
		// A misspelt attribute or selector explains a lack of content.
		if !a.checkContent(f) && len(a.report) == before {
			a.report.Errorf(f.name.at, "file %q has no content; set one of values, source, template and content", f.name.text)
		}
		if err := schema.CheckFileName(f.name.text); err != nil {
			a.report.Errorf(f.name.at, "%v", err)
		}
		files = append(files, f)
	}
	slices.SortFunc(files, func(a, b fileBlock) int { return cmp.Compare(a.name.text, b.name.text) })
	return files
}

// checkContent reports whether any layer gives the file content.
func (a *appRun) checkContent(f fileBlock) (found bool) {
	for _, l := range f.layers {
		first := ""
		for _, name := range contentAttrs {
			if e, ok := l.attrs[name]; ok && first != "" {
				a.report.Errorf(e.Pos, "file %q has both %s and %s; keep one", f.name.text, first, name)
			} else if ok {
				first, found = name, true
			}
		}
	}
	return found
}

// files leaves out a file that no layer gives content in the scope's target.
func (a *appRun) files(s *eval.Scope, blocks []fileBlock) []schema.File {
	var files []schema.File
	paths, size := map[string]string{}, 0
	for _, b := range blocks {
		content, exists := a.content(s, b)
		if !exists {
			continue
		}
		if size += content.Size(); size > maxContentBytes {
			s.Fail(b.name.at, bundleTooLarge, maxContentBytes>>20)
			break
		}
		f := schema.File{
			Name: b.name.text, Content: content, Path: b.path(s), Mode: b.mode(s, content),
			Owner: b.account(s, "owner"), Group: b.account(s, "group"),
		}
		if other, taken := paths[f.Path]; taken && f.Path != "" {
			s.Fail(b.name.at, "files %q and %q have the same path; change one", other, f.Name)
		}
		paths[f.Path] = f.Name
		files = append(files, f)
	}
	return files
}

func (a *appRun) content(s *eval.Scope, b fileBlock) (_ format.Text, exists bool) {
	kind, expr := b.layers.last(s.Target, contentAttrs...)
	if expr == nil {
		return nil, false
	}
	f, formatOK := b.format(s)
	if kind == "values" {
		v := b.layers.values(s)
		if !formatOK {
			return nil, true
		}
		text, err := f.Encode(v, schema.MaxFileBytes)
		if refusal, ok := errors.AsType[*format.Error](err); ok {
			at := refusal.Pos
			if refusal.Key == "" {
				at = b.name.at
			}
			s.Fail(at, "file %q: %v", b.name.text, err)
		}
		return text, true
	}
	if kind != "content" {
		name, ok := b.setting(s, kind)
		if !ok {
			return nil, true
		}
		expr = a.input(input{kind, name})
	}
	text, _ := s.Text(s.Eval(expr), "the content of a file", expr.Pos)
	return text, true
}

// setting returns a string attribute, unless it is unset, null or wrong.
func (b fileBlock) setting(s *eval.Scope, name string) (word, bool) {
	_, expr := b.layers.last(s.Target, name)
	if expr == nil {
		return word{}, false
	}
	v := s.Eval(expr)
	if v.Kind == format.Null && !slices.Contains(contentAttrs, name) {
		return word{}, false
	}
	if name == "mode" && v.Kind == format.Number {
		s.Fail(expr.Pos, `mode must be a string of octal digits, such as "0640"`)
		return word{}, false
	}
	text, ok := s.Known(v, name, expr.Pos)
	return word{text, expr.Pos}, ok
}

func (b fileBlock) format(s *eval.Scope) (format.Format, bool) {
	w, set := b.setting(s, "format")
	if !set {
		return format.ByExtension(b.name.text), true
	}
	var known []string
	for _, f := range format.Formats() {
		if string(f) == w.text {
			return f, true
		}
		known = append(known, string(f))
	}
	s.Fail(w.at, "unknown format %q; %s", w.text, diag.Suggest(w.text, known))
	return "", false
}

func (b fileBlock) path(s *eval.Scope) string {
	w, set := b.setting(s, "path")
	if set && (!path.IsAbs(w.text) || path.Clean(w.text) != w.text || w.text == "/" || strings.ContainsFunc(w.text, unicode.IsControl)) {
		s.Fail(w.at, `%q is not the absolute path of a file; write one such as "/etc/app/app.conf", with no ".." and no final "/"`, w.text)
	}
	return w.text
}

func (b fileBlock) mode(s *eval.Scope, content format.Text) fs.FileMode {
	switch w, set := b.setting(s, "mode"); {
	case set && modePattern.MatchString(w.text):
		bits, _ := strconv.ParseUint(w.text, 8, 32) // the pattern has seen to that
		return fs.FileMode(bits)
	case set:
		s.Fail(w.at, `%q is not a mode; write octal digits up to "0777", such as "0640"`, w.text)
	case content.HasSecret():
		return privateMode
	}
	return publicMode
}

func (b fileBlock) account(s *eval.Scope, attr string) string {
	w, set := b.setting(s, attr)
	if set && !accountPattern.MatchString(w.text) {
		s.Fail(w.at, `%q cannot be a file's %s; write one name or number, such as "www-data"`, w.text, attr)
	}
	return w.text
}
