package kube

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/magiconair/properties"
	"go.yaml.in/yaml/v3"

	"github.com/resound/resound/agent/internal/kubeapi"
)

// The parsers' own errors are dropped, because they quote what may be a secret.

var extensions = []string{".yaml", ".yml", ".properties"}

// documents returns an object's values in the order in which they apply: parsed
// entries, plain keys, and then the remote block.
func (c *conn) documents(o *kubeapi.Object) (all []map[string]any, _ error) {
	for _, key := range c.parsedKeys(o) {
		parse := c.parseYAML
		if path.Ext(key) == ".properties" {
			parse = parseProperties
		}
		documents, err := parse(bytes.TrimPrefix(o.Data[key], []byte("\ufeff")))
		if err != nil {
			return nil, fmt.Errorf("%s %w", key, err)
		}
		all = append(all, documents...)
	}
	plain := map[string]any{}
	for key, value := range o.Data {
		// Each key of a mirrored object is a file.
		if !isMirrored(o) && key[0] != '.' && !slices.Contains(extensions, path.Ext(key)) && utf8.Valid(value) {
			plain[key] = loose(strings.TrimSuffix(strings.TrimSuffix(string(value), "\n"), "\r"))
		}
	}
	var remote map[string]any
	if text, ok := o.Data[remoteKey]; ok {
		decoder := json.NewDecoder(bytes.NewReader(text))
		if decoder.UseNumber(); decoder.Decode(&remote) != nil {
			return nil, errors.New(remoteKey + " is not a JSON object")
		}
	}
	return append(all, plain, remote), nil
}

// parsedKeys follows Spring: a lone entry whatever its name, and of several those
// that are named for the app. Unlike there, "application" always is.
func (c *conn) parsedKeys(o *kubeapi.Object) (keys []string) {
	all := slices.Collect(maps.Keys(o.Data))
	if len(all) == 1 && slices.Contains(extensions, path.Ext(all[0])) {
		return all
	}
	suffixes := []string{""}
	for _, profile := range c.Profiles {
		suffixes = append(suffixes, "-"+profile)
	}
	for _, suffix := range suffixes {
		for _, name := range []string{"application", c.App, o.Name} {
			for _, extension := range extensions {
				if key := name + suffix + extension; slices.Contains(all, key) && !slices.Contains(keys, key) {
					keys = append(keys, key)
				}
			}
		}
	}
	return keys
}

var yamlLine = regexp.MustCompile(`line \d+`)

func (c *conn) parseYAML(text []byte) (documents []map[string]any, _ error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document map[string]any
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, errors.New(strings.TrimSuffix("is not a YAML mapping: "+yamlLine.FindString(err.Error()), ": "))
		}
		if c.active(document) {
			documents = append(documents, document)
		}
	}
}

// active knows profile names, each perhaps after a "!", and no other expression.
func (c *conn) active(document map[string]any) bool {
	named := lookUp(document, "spring.config.activate.on-profile")
	if named == nil {
		return true
	}
	words := strings.FieldsFunc(fmt.Sprint(named), func(r rune) bool { return strings.ContainsRune("[], ", r) })
	return slices.ContainsFunc(words, func(word string) bool {
		profile, negated := strings.CutPrefix(word, "!")
		return slices.Contains(c.Profiles, profile) != negated
	})
}

// lookUp finds a dotted path, however its parts are nested.
func lookUp(object map[string]any, path string) any {
	for key, value := range object {
		inner, _ := value.(map[string]any)
		if key == path {
			return value
		} else if rest, ok := strings.CutPrefix(path, key+"."); ok && lookUp(inner, rest) != nil {
			return lookUp(inner, rest)
		}
	}
	return nil
}

// surrogatePair also matches an escaped backslash, so as to step over it.
var surrogatePair = regexp.MustCompile(`\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}`)

func parseProperties(text []byte) ([]map[string]any, error) {
	// The library decodes each half of a pair by itself, which spoils both.
	text = surrogatePair.ReplaceAllFunc(text, func(escape []byte) []byte {
		var joined string
		if escape[1] != 'u' || json.Unmarshal([]byte(`"`+string(escape)+`"`), &joined) != nil {
			return escape
		}
		return []byte(joined)
	})
	p, err := (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes(text)
	if err != nil {
		return nil, errors.New("is not a properties file")
	}
	document := map[string]any{}
	for key, value := range p.Map() {
		document[key] = loose(value)
	}
	return []map[string]any{document}, nil
}
