package spring

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/resound/resound/schema/format"
)

// A source has flat keys that differ, in written order, and scalar values.
type source struct {
	name       string
	properties []format.Field
}

// A document collects properties. A key that comes again keeps its place.
type document struct {
	properties []format.Field
	index      map[string]int
}

func (d *document) set(key string, v *format.Value) {
	if i, known := d.index[key]; known {
		d.properties[i].Value = v
		return
	}
	if d.index == nil {
		d.index = map[string]int{}
	}
	d.index[key], d.properties = len(d.properties), append(d.properties, field(key, v))
}

// readers are in rising precedence.
var readers = []struct {
	ext  string
	read func([]byte) ([]document, error)
}{{".json", readJSON}, {".yaml", readYAML}, {".yml", readYAML}, {".properties", readProperties}}

// stems are in rising precedence.
func (r Request) stems() []string {
	names := slices.Compact([]string{"application", r.App})
	stems := slices.Clone(names)
	for _, p := range r.profiles {
		for _, name := range names {
			stems = append(stems, name+"-"+p)
		}
	}
	return stems
}

// sources puts the one that wins first.
func (r Request) sources(c Config) (all []source, err error) {
	for _, stem := range r.stems() {
		for _, reader := range readers {
			content, ok := c.Files[stem+reader.ext]
			if !ok {
				continue
			}
			docs, err := reader.read(bytes.TrimPrefix(content, []byte("\uFEFF")))
			if err == nil {
				all, err = r.appendActive(all, stem+reader.ext, docs)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", stem+reader.ext, err)
			}
		}
	}
	remote, err := readJSON(c.Remote)
	if err != nil {
		return nil, fmt.Errorf("the remote block: %w", err)
	}
	if len(remote) > 0 && len(remote[0].properties) > 0 {
		// The client ranks a source below the profiles' files unless its name has a profile too.
		all = append(all, source{"resound:remote-" + strings.Join(r.profiles, ","), remote[0].properties})
	}
	if len(all) == 0 {
		// To the client, an answer with no sources would be a good and empty config.
		return nil, fmt.Errorf("%w: %s has no remote values, and no file such as application.yaml for these profiles", ErrNotFound, r.App)
	}
	slices.Reverse(all)
	return all, nil
}

func (r Request) appendActive(all []source, file string, docs []document) ([]source, error) {
	for i, d := range docs {
		s := source{name: "resound:" + file}
		if len(docs) > 1 {
			s.name += fmt.Sprintf(" (document #%d)", i)
		}
		var conditions []string
		for _, p := range d.properties {
			if key, _, _ := strings.Cut(p.Key, "["); key == "spring.config.activate.on-profile" || key == "spring.profiles" {
				written, _ := p.Value.Text.Bytes()
				conditions = append(conditions, string(written)+p.Value.Scalar)
			} else {
				s.properties = append(s.properties, p)
			}
		}
		if active, err := matches(strings.Join(conditions, ","), r.profiles); err != nil {
			return nil, err
		} else if active {
			all = append(all, s)
		}
	}
	return all, nil
}
