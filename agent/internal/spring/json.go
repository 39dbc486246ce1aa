package spring

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/resound/resound/schema"
)

// readJSON does not use the YAML parser, which refuses long keys and escaped emoji.
func readJSON(content []byte) ([]document, error) {
	if len(content) == 0 {
		return nil, nil
	}
	if !json.Valid(content) || bytes.TrimSpace(content)[0] != '{' {
		return nil, errors.New("it is not a JSON object")
	}
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.UseNumber()
	f := flattener{budget: schema.MaxBundleBytes}
	err := f.walk("", jsonNode(decoder), 0)
	return []document{f.document}, err
}

// jsonNode reads one value of a text that is known to be valid.
func jsonNode(decoder *json.Decoder) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode}
	switch token, _ := decoder.Token(); token := token.(type) {
	case json.Delim:
		if n.Kind = yaml.SequenceNode; token == '{' {
			n.Kind = yaml.MappingNode
		}
		for decoder.More() {
			n.Content = append(n.Content, jsonNode(decoder))
		}
		_, _ = decoder.Token()
	case string:
		n.Value, n.Tag, n.Style = token, "!!str", yaml.DoubleQuotedStyle
	case json.Number, bool:
		n.Value = fmt.Sprint(token)
	}
	return n
}
