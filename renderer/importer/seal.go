package importer

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/resound/resound/renderer"
	"github.com/resound/resound/renderer/internal/parse"
	"github.com/resound/resound/schema/sealed"
)

// maxSecretBytes keeps the armored file within the size of an HCL file.
const maxSecretBytes = 1 << 20

// seal adds the secret files to p, and keeps each block to the envs that have
// its secrets. It returns the lines with which a new app.hcl must then start.
func (s *session) seal(blocks []*block, p *Plan) (head string, _ error) {
	if len(s.Seal) == 0 {
		return "", nil
	}
	s.sealed = map[*parse.Node]*secret{}
	names := map[string]bool{}
	for _, b := range blocks {
		for _, f := range b.files() {
			if err := s.sealFile(f, names, p); err != nil {
				return "", err
			}
		}
	}
	if s.exists {
		return "", s.confine(blocks, p)
	}
	envs := s.envs
	for _, b := range blocks {
		envs = s.reach(b, envs)
	}
	if len(envs) == len(s.envs) {
		return "", nil
	}
	p.Notes = append(p.Notes, fmt.Sprintf("the app's targets are only %s, because the other envs lack its secrets", strings.Join(envs, ", ")))
	return fmt.Sprintf("targets = [\"%s\"]\n\n", strings.Join(envs, `", "`)), nil
}

// confine leaves the targets of an existing app as they are.
func (s *session) confine(blocks []*block, p *Plan) error {
	for _, b := range blocks {
		switch envs := s.reach(b, s.appEnvs); len(envs) {
		case len(s.appEnvs):
		case 0:
			return fmt.Errorf("app %s does not run in %s; seal for %s", s.App, strings.Join(s.Seal, ", "), strings.Join(s.appEnvs, ", "))
		default:
			b.only = envs
			p.Notes = append(p.Notes, fmt.Sprintf("%s goes only to %s, because the other envs lack its secrets", b.name, strings.Join(envs, ", ")))
		}
	}
	return nil
}

// reach returns those of envs that have every secret which b needs there.
func (s *session) reach(b *block, envs []string) []string {
	if b.base == nil || len(b.base.secrets) == 0 {
		return envs
	}
	return slices.DeleteFunc(slices.Clone(envs), func(env string) (lacking bool) {
		if slices.Contains(s.Seal, env) || b.layer(env) == nil {
			return !slices.Contains(s.Seal, env)
		}
		b.values(env).Walk(func(_ string, n, _ *parse.Node) {
			lacking = lacking || s.sealed[n] != nil && slices.Contains(b.base.secrets, s.sealed[n])
		})
		return lacking
	})
}

// plaintext returns what is sealed for a secret of f.
func (f *file) plaintext(found *secret) []byte {
	if f.reason != "" {
		return f.Data
	}
	return []byte(found.value)
}

func (s *session) sealFile(f *file, names map[string]bool, p *Plan) error {
	if f.reason != "" && len(f.secrets) == 0 && f.repeat != nil {
		f.secrets = []*secret{f.repeat}
	}
	envs, prefix := s.Seal, s.App
	if f.env != "" {
		envs, prefix = []string{f.env}, s.App+"."+f.env
	}
	for i, found := range f.secrets {
		if f.reason != "" && i > 0 {
			found.name = f.secrets[0].name
			continue
		}
		stem := f.Name
		if f.reason == "" {
			stem, s.sealed[found.node] = found.key, found
		}
		found.name = s.freeName(prefix+"."+stem, names)
		for _, env := range envs {
			w, err := s.secretFile(env, found.name, f.plaintext(found))
			if err != nil {
				return fmt.Errorf("seal line %d of %s: %w", found.line, f.Name, err)
			}
			p.Writes = append(p.Writes, w)
		}
	}
	return nil
}

var notInName = regexp.MustCompile(`[^a-z0-9_-]+`)

// freeName avoids the names of every scope, since an IDC's secret would hide the env's.
func (s *session) freeName(wanted string, names map[string]bool) string {
	const longest = 120
	stem := notInName.ReplaceAllString(strings.ToLower(wanted), ".")
	stem = strings.TrimRight(stem[:min(len(stem), longest)], ".")
	inUse := func(name string) bool {
		return names[name] || slices.ContainsFunc(s.fleet.Sites, func(site renderer.Site) bool {
			_, inEnv := fs.Lstat(s.fsys, "secrets/"+site.Target.Env+"/"+name+".hcl")
			_, inIDC := fs.Lstat(s.fsys, "secrets/"+site.Target.String()+"/"+name+".hcl")
			return inEnv == nil || inIDC == nil
		})
	}
	name := stem
	for n := 2; inUse(name); n++ {
		name = fmt.Sprintf("%s-%d", stem, n)
	}
	names[name] = true
	return name
}

func (s *session) secretFile(env, name string, value []byte) (Write, error) {
	f := renderer.SecretFile{Allow: []string{s.App}}
	recipients, err := s.fleet.SealTo(env, f.Allow)
	if err != nil {
		return Write{}, err
	}
	if len(value) > maxSecretBytes {
		return Write{}, errors.New("a secret holds at most 1 MiB")
	}
	if f.Secret, err = sealed.Seal(env, name, value, recipients); err != nil {
		return Write{}, err
	}
	return Write{Path: f.Path(), Data: f.Encode()}, nil
}
