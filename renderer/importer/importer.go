// Package importer turns existing config files into an app of a config
// repository. It only plans: the caller does the writing.
package importer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/resound/resound/renderer/internal/parse"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/format"
)

// An Input is one file to import.
type Input struct {
	// Name is what hosts will call it.
	Name       string
	Data       []byte
	Executable bool
}

// A Request says what to import, and how.
type Request struct {
	App    string
	Inputs []Input
	// Seal names the envs for which likely secrets are sealed. With none, they
	// are only pointed out.
	Seal []string
	// Fallbacks lets fallback blocks add keys to the imported values.
	Fallbacks bool
}

// A Form is what an input became.
type Form string

// The forms.
const (
	Values Form = "values"
	// Layer is a when block of another file.
	Layer Form = "layer"
	// Source is a copy, byte for byte.
	Source Form = "source"
	// Sealed is a Source that holds a secret, and so is one secret as a whole.
	Sealed Form = "sealed"
)

// An Outcome tells of one input. It never quotes a value.
type Outcome struct {
	Name string `json:"name"`
	Form Form   `json:"form"`
	// Of and Env say where a Layer went.
	Of  string `json:"of,omitempty"`
	Env string `json:"env,omitempty"`
	// Reason says why it is not values, or why a profile is not a layer.
	Reason  string    `json:"reason,omitempty"`
	Secrets []Finding `json:"secrets,omitempty"`
}

// A Finding is a likely secret.
type Finding struct {
	Key  string `json:"key,omitempty"`
	Line int    `json:"line"`
	// SealedAs names the secret that now holds it.
	SealedAs string `json:"sealed_as,omitempty"`
}

// A Write is one file of the repository.
type Write struct {
	Path string
	Data []byte
	// Extends is set for an app.hcl that exists, with whose content Data starts.
	// Any other path must not exist.
	Extends bool
}

// A Plan is an import that has been rendered and found to mean the same.
type Plan struct {
	Files []Outcome
	Notes []string
	// Writes end with app.hcl, so that no prefix of them breaks the app.
	Writes []Write
}

// A file is an input on its way.
type file struct {
	Input
	format format.Format
	// doc is nil if the file could not be read as values.
	doc *parse.Document
	// reason is why it cannot be values, and apart why it cannot be a layer.
	reason, apart string
	// env is set on a profile that is a layer.
	env     string
	secrets []*secret
	// repeat is the first place where its text holds a secret of any input.
	repeat *secret
}

// A block is one file block. It has a base, layers or both; only values have layers.
type block struct {
	name   string
	base   *file
	layers []*file
	// only lists the envs that get the file, if not all of the app's do.
	only []string
}

type session struct {
	Request
	*repository
	files []*file
	// sealed is nil until the forms are settled; till then drafts hold plaintext.
	sealed map[*parse.Node]*secret
	// size is that of app.hcl with the blocks that have passed.
	size int
}

// Import plans the import of r's inputs into the repository fsys.
func Import(ctx context.Context, fsys fs.FS, r Request) (*Plan, error) {
	repo, err := openRepository(ctx, fsys, r.App)
	if err != nil {
		return nil, err
	}
	s := &session{Request: r, repository: repo, size: len(repo.appFile)}
	if err := s.admit(); err != nil {
		return nil, err
	}
	for _, in := range r.Inputs {
		s.files = append(s.files, read(in))
	}
	if len(s.Seal) > 0 {
		if err := chaseSecrets(s.files); err != nil {
			return nil, err
		}
	}
	var blocks []*block
	for _, b := range s.groupProfiles() {
		settled, err := s.settle(ctx, b)
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, settled...)
	}
	return s.plan(ctx, blocks)
}

func (s *session) admit() error {
	if len(s.Inputs) == 0 {
		return errors.New("there is no file to import")
	}
	for _, env := range s.Seal {
		if !slices.Contains(s.envs, env) {
			return fmt.Errorf("unknown env %q", env)
		}
	}
	seen := map[string]bool{}
	for _, in := range s.Inputs {
		if err := schema.CheckFileName(in.Name); err != nil {
			return err
		}
		switch {
		case seen[in.Name]:
			return fmt.Errorf("two of the files are named %q; rename one, or import the folder that holds both", in.Name)
		case s.taken[in.Name]:
			return fmt.Errorf("app %s already has a file %q; remove its block first, or rename this one", s.App, in.Name)
		case len(in.Data) > schema.MaxFileBytes:
			return fmt.Errorf("%s is larger than %d MiB; split it", in.Name, schema.MaxFileBytes>>20)
		}
		seen[in.Name] = true
	}
	return nil
}

func read(in Input) *file {
	f := &file{Input: in, format: format.ByExtension(in.Name)}
	var err error
	if f.doc, err = parse.Read(f.format, in.Data); err != nil {
		f.reason = err.Error()
	} else if f.doc.Doubt != nil {
		f.reason = f.doc.Doubt.Error()
	}
	f.findSecrets()
	return f
}

func (s *session) plan(ctx context.Context, blocks []*block) (*Plan, error) {
	p := &Plan{}
	head, err := s.seal(blocks, p)
	if err != nil {
		return nil, err
	}
	for _, b := range blocks {
		if b.form() == Source {
			if p.Writes, err = s.addCopy(p.Writes, b.base); err != nil {
				return nil, err
			}
		}
	}
	p.Writes = append(p.Writes, s.extend(head+s.hcl(blocks...)))
	switch difference, err := s.verify(ctx, p.Writes, blocks); {
	case err != nil:
		return nil, err
	case difference != "":
		return nil, fmt.Errorf("app %s would not render as it should: %s", s.App, difference)
	}
	for _, b := range blocks {
		for _, f := range b.files() {
			p.Files = append(p.Files, f.outcome(b))
		}
	}
	return p, nil
}

func (b *block) files() []*file {
	if b.base == nil {
		return b.layers
	}
	return append([]*file{b.base}, b.layers...)
}

func (b *block) form() Form {
	switch {
	case b.base == nil || b.base.reason == "":
		return Values
	case len(b.base.secrets) > 0 && b.base.secrets[0].name != "":
		return Sealed
	default:
		return Source
	}
}

func (f *file) outcome(b *block) Outcome {
	o := Outcome{Name: f.Name, Form: b.form(), Env: f.env, Reason: f.reason}
	if f != b.base {
		o.Form, o.Of = Layer, b.name
	}
	if f.apart != "" {
		o.Reason = strings.TrimPrefix(o.Reason+"; not a layer, because "+f.apart, "; ")
	}
	for _, s := range f.secrets {
		found := Finding{Line: s.line, SealedAs: s.name}
		// In any other file, what was taken for a key may hold the secret.
		if f.reason == "" {
			found.Key = s.key
		}
		o.Secrets = append(o.Secrets, found)
	}
	return o
}
