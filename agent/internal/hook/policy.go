package hook

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/resound/resound/schema"
)

// A Policy is what a host lets the repository do. Each refusal names the flag
// that would lift it.
type Policy struct {
	// Exec allows everything, since a command could do all the rest.
	Exec bool
	// Units are patterns for [path.Match].
	Units []string
	// Folders are where a pid file may lie.
	Folders []string
	// Shipped reports whether the agent installed the file at a path. The
	// repository could put any pid in such a file.
	Shipped func(path string) bool
}

// Permits returns the first stage of b that the host would refuse to run.
func (p Policy) Permits(b schema.Bundle) (schema.Stage, error) {
	if b.Check != nil {
		if err := p.permitsCommand(); err != nil {
			return schema.StageCheck, err
		}
	}
	if b.Reload != nil {
		if err := p.permitsReload(*b.Reload); err != nil {
			return schema.StageReload, err
		}
	}
	if c := b.Confirm; c != nil {
		return schema.StageHealth, cmp.Or(p.permitsURL("health_url", c.HealthURL), p.permitsURL("version_url", c.VersionURL))
	}
	return "", nil
}

func (p Policy) permitsReload(r schema.Reload) error {
	switch {
	case r.Unit != "":
		return p.permitsUnit(r.Unit)
	case r.PIDFile != "":
		return p.permitsPIDFile(r.PIDFile)
	case len(r.Command) > 0:
		return p.permitsCommand()
	}
	return p.permitsURL("url", r.URL)
}

func (p Policy) permitsCommand() error {
	if p.Exec {
		return nil
	}
	return errors.New("a command needs the agent's --allow-exec")
}

func (p Policy) permitsUnit(name string) error {
	matches := func(pattern string) bool { ok, _ := path.Match(UnitName(pattern), name); return ok }
	if p.Exec || slices.ContainsFunc(p.Units, matches) {
		return nil
	}
	return fmt.Errorf("%s needs the agent's --allow-unit or --allow-exec", name)
}

func (p Policy) permitsPIDFile(file string) error {
	if p.Exec {
		return nil
	}
	resolved := resolve(file)
	covers := func(dir string) bool {
		rel, err := filepath.Rel(resolve(dir), resolved)
		return err == nil && filepath.IsLocal(rel)
	}
	switch {
	case !slices.ContainsFunc(p.Folders, covers):
		return fmt.Errorf("%s needs the agent's --allow-path or --allow-exec", file)
	case p.Shipped(resolved):
		return fmt.Errorf("%s comes from the repository, which needs the agent's --allow-exec", file)
	}
	return nil
}

// resolve follows the symlinks in as much of a path as exists.
func resolve(name string) string {
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	if parent := filepath.Dir(name); parent != name {
		return filepath.Join(resolve(parent), filepath.Base(name))
	}
	return name
}

// permitsURL never quotes the address, which may hold a password.
func (p Policy) permitsURL(attribute, address string) error {
	if p.Exec || address == "" {
		return nil
	}
	if u, err := url.Parse(address); err == nil {
		if ip, _ := netip.ParseAddr(u.Hostname()); ip.IsLoopback() || strings.EqualFold(u.Hostname(), "localhost") {
			return nil
		}
	}
	return fmt.Errorf("%s is not on loopback, which needs the agent's --allow-exec", attribute)
}
