package sealed

import (
	"fmt"
	"strings"

	"github.com/resound/resound/schema"
)

// Host is what a bundle sees as host.name and host.var.
type Host struct {
	Name string
	Vars map[string]string
}

// Materialize returns the content of each of b's files, by name. It opens every
// secret that b carries, so success means that this host can read them all.
func (k *Keyring) Materialize(b schema.Bundle, host Host) (map[string][]byte, error) {
	r := resolver{host: host, secrets: make(map[string][]byte, len(b.Secrets))}
	for _, s := range b.Secrets {
		if s.Scope != b.Target.Env && s.Scope != b.Target.String() {
			return nil, fmt.Errorf("secret %q belongs to %q, not to %s", s.Name, s.Scope, b.Target)
		}
		value, err := k.Open(s)
		if err != nil {
			return nil, err
		}
		r.secrets[s.Name] = value
	}
	files := make(map[string][]byte, len(b.Files))
	for _, f := range b.Files {
		content, err := f.Content.Join(r)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.Name, err)
		}
		if len(content) > schema.MaxFileBytes {
			return nil, fmt.Errorf("%s is larger than %d MiB", f.Name, schema.MaxFileBytes>>20)
		}
		files[f.Name] = content
	}
	return files, nil
}

type resolver struct {
	host    Host
	secrets map[string][]byte
}

func (r resolver) Secret(name string) ([]byte, error) {
	value, ok := r.secrets[name]
	if !ok {
		return nil, fmt.Errorf("the bundle lacks the secret %q", name)
	}
	return value, nil
}

func (r resolver) Host(key string) ([]byte, error) {
	if key == "name" {
		return []byte(r.host.Name), nil
	}
	name, isVar := strings.CutPrefix(key, "var.")
	if !isVar {
		return nil, fmt.Errorf("this build does not know host.%s; upgrade it", key)
	}
	value, ok := r.host.Vars[name]
	if !ok {
		return nil, fmt.Errorf("host.%s is not set; give --var %s=VALUE", key, name)
	}
	return []byte(value), nil
}
