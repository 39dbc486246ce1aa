package lang

import (
	"errors"
	"io/fs"
	"path"
	"strings"
	"unicode"

	"github.com/resound/resound/renderer/internal/diag"
	"github.com/resound/resound/renderer/internal/eval"
	"github.com/resound/resound/renderer/internal/syntax"
	"github.com/resound/resound/renderer/internal/tree"
	"github.com/resound/resound/schema/format"
)

// An input is a file that a source or template attribute names.
type input struct {
	kind string
	name word
}

// input reads and compiles a file once for all targets.
func (a *appRun) input(in input) *eval.Expr {
	expr, ok := a.inputs[in]
	if !ok {
		expr = a.loadInput(in)
		a.inputs[in] = expr
	}
	return expr
}

func (a *appRun) loadInput(in input) *eval.Expr {
	var report diag.List
	name, raw := a.readInput(in.name, &report)
	if len(report) > 0 {
		return eval.Faulty(report)
	}
	if in.kind == "source" {
		return eval.Verbatim(raw, format.Pos{File: name, Line: 1, Column: 1})
	}
	template, src := syntax.ParseTemplate(name, raw, &report)
	if template == nil {
		return eval.Faulty(report)
	}
	return eval.NewCompiler(src).Compile(template)
}

func (a *appRun) readInput(w word, report *diag.List) (name string, raw []byte) {
	const longest = 1024
	name = path.Clean(w.text)
	if !fs.ValidPath(name) || name == "." || len(name) > longest || strings.ContainsFunc(name, unicode.IsControl) || strings.Contains(name, `\`) {
		report.Errorf(w.at, `%q is not a file inside %s; an app reads only its own folder, by a relative path with "/"`, w.text, a.dir)
		return "", nil
	}
	full := a.dir + "/" + name
	raw, err := a.reader.File(full)
	if errors.Is(err, tree.ErrMissing) {
		files, _ := a.reader.Files(a.dir) // only for a hint
		for i, file := range files {
			files[i] = strings.TrimPrefix(file, a.dir+"/")
		}
		if near, ok := diag.Nearest(name, files); ok {
			report.Errorf(w.at, "%s does not exist; did you mean %q?", full, near)
		} else {
			report.Errorf(w.at, "%s does not exist; add it, or correct the name", full)
		}
	} else if err != nil {
		report.Errorf(w.at, "%s %v", full, err)
	}
	return full, raw
}
