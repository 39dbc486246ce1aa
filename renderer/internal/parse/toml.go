package parse

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/resound/resound/schema/format"
)

// The library's search for repeated keys takes quadratic time, so a file with
// more keys than this has only its syntax checked, and is not read.
const maxTOMLKeys = 20_000

func checkTOML(text string) *Error {
	keys, err := scanTOML(text)
	if err != nil || keys > maxTOMLKeys {
		return err
	}
	return decodeTOML(text)
}

func scanTOML(text string) (keys int, _ *Error) {
	var count func(*unstable.Node)
	count = func(n *unstable.Node) {
		if n.Kind == unstable.Key {
			keys++
		}
		for children := n.Children(); children.Next(); {
			count(children.Node())
		}
	}
	var p unstable.Parser
	for p.Reset([]byte(text)); p.NextExpression(); {
		count(p.Expression())
	}
	switch {
	case p.Error() == nil:
		return keys, nil
	case keys > maxTOMLKeys:
		return keys, libraryError(0, p.Error().Error())
	default:
		return keys, decodeTOML(text) // which adds the line
	}
}

func decodeTOML(text string) *Error {
	err := toml.Unmarshal([]byte(text), new(map[string]any))
	if err == nil {
		return nil
	}
	line := 0
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ = bad.Position()
	}
	return libraryError(line, strings.TrimPrefix(err.Error(), "toml: "))
}

// toml leaves all validation to decodeTOML; the syntax tree adds order and comments.
func (r *reader) toml() (*Node, *Error) {
	if keys, _ := scanTOML(r.text); keys > maxTOMLKeys {
		return nil, &Error{Reason: fmt.Sprintf("it holds more than %d keys", maxTOMLKeys)}
	}
	if err := decodeTOML(r.text); err != nil {
		return nil, err
	}
	p := unstable.Parser{KeepComments: true}
	p.Reset([]byte(r.text))
	root := object(0)
	table, depth := root, 0
	for p.NextExpression() {
		for n := p.Expression(); n != nil; n = n.Next() {
			var err *Error
			if n.Kind == unstable.Table || n.Kind == unstable.ArrayTable {
				table, depth, err = r.tomlHeader(root, n)
			} else {
				err = r.tomlMember(table, n, depth)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return root, nil
}

// tomlKey returns the value that n's dotted key names, which it makes an empty
// table if there is none yet.
func (r *reader) tomlKey(at *Node, n *unstable.Node, depth int) (*Node, int, *Error) {
	for parts := n.Key(); parts.Next(); {
		part := parts.Node()
		line := r.lineAt(int(part.Raw.Offset))
		depth++
		if err := r.spend(line, depth); err != nil {
			return nil, 0, err
		}
		if at.Kind == format.List {
			at = at.Children[len(at.Children)-1]
		}
		if at.Get(string(part.Data)) == nil {
			at.Set(string(part.Data), object(line))
		}
		at = at.Get(string(part.Data))
	}
	return at, depth, nil
}

func (r *reader) tomlHeader(root *Node, n *unstable.Node) (*Node, int, *Error) {
	table, depth, err := r.tomlKey(root, n, 0)
	if err != nil || n.Kind == unstable.Table {
		return table, depth, err
	}
	item := object(r.lineAt(int(n.Child().Raw.Offset)))
	table.Kind = format.List
	table.Add(item)
	return item, depth + 1, nil
}

// tomlMember adds a comment, a key and its value, or an item to parent.
func (r *reader) tomlMember(parent *Node, n *unstable.Node, depth int) *Error {
	line := max(parent.Line, r.lineAt(int(n.Raw.Offset)))
	switch n.Kind {
	case unstable.Comment:
		r.comment(line, string(n.Data[1:]))
		for more := n.Children(); more.Next(); {
			r.comment(r.lineAt(int(more.Node().Raw.Offset)), string(more.Node().Data[1:]))
		}
		return nil
	case unstable.KeyValue:
		v, depth, err := r.tomlKey(parent, n, depth)
		if err != nil {
			return err
		}
		return r.tomlValue(v, n.Value(), depth)
	default:
		if err := r.spend(line, depth+1); err != nil {
			return err
		}
		item := object(line)
		parent.Add(item)
		return r.tomlValue(item, n, depth+1)
	}
}

func (r *reader) tomlValue(v *Node, n *unstable.Node, depth int) *Error {
	written := string(n.Data)
	switch n.Kind {
	case unstable.InlineTable:
	case unstable.Array:
		v.Kind = format.List
	case unstable.String:
		v.Kind, v.Scalar = format.String, written
	case unstable.Bool:
		v.Kind, v.Scalar = format.Bool, written
	case unstable.Integer:
		v.Kind, v.Scalar = format.Number, r.integer(v.Line, written).Scalar
	case unstable.Float:
		if strings.Contains(written, "n") {
			r.doubt(v.Line, "values cannot hold inf or nan")
		}
		v.Kind, v.Scalar = format.Number, r.number(v.Line, strings.ReplaceAll(written, "_", "")).Scalar
	default:
		r.doubt(v.Line, "a TOML date or time would become a string")
		v.Kind, v.Scalar = format.String, written
	}
	for members := n.Children(); members.Next(); {
		if err := r.tomlMember(v, members.Node(), depth); err != nil {
			return err
		}
	}
	return nil
}
