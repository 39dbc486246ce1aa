package sealed

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/format"
)

// The files that stand beside an app's own. One that holds a secret has mode
// 0600, and belongs to the app's owner.
const (
	// EnvVarsFile is in the dotenv format.
	EnvVarsFile = ".env_vars"
	// ArgsFile has each argument as a POSIX shell word, followed by a line break.
	ArgsFile = ".args"
	// RemoteFile is a JSON object.
	RemoteFile = ".remote.json"
)

func (o *Opened) add(name string, content []byte, owner string, from ...format.Text) {
	f := File{Name: name, Content: content, Mode: 0o644, Blank: len(from) == 0}
	if slices.ContainsFunc(from, format.Text.HasSecret) {
		f.Mode, f.Owner = 0o600, owner
	}
	o.Files = append(o.Files, f)
}

func (o *Opened) addEnvVars(b schema.Bundle, r resolver) error {
	var from []format.Text
	document := &format.Value{Kind: format.Object}
	for _, v := range b.EnvVars {
		value, err := r.join("variable "+v.Name, v.Value)
		if err != nil {
			return err
		}
		from, o.EnvVars = append(from, v.Value), append(o.EnvVars, v.Name+"="+string(value))
		document.Fields = append(document.Fields, format.Field{Key: v.Name, Value: &format.Value{Kind: format.String, Text: format.Literal(value)}})
	}
	text, err := format.Dotenv.Encode(document, schema.MaxFileBytes)
	if err != nil {
		return fmt.Errorf("%s: %w", EnvVarsFile, err)
	}
	content, _ := text.Bytes() // it was made of literals
	o.add(EnvVarsFile, content, b.Owner, from...)
	return nil
}

var bareWord = regexp.MustCompile(`^[A-Za-z0-9_./:@,+=%-]+$`)

func (o *Opened) addArgs(b schema.Bundle, r resolver) error {
	var content []byte
	for i, arg := range b.Args {
		value, err := r.join(fmt.Sprint("argument ", i+1), arg)
		if err != nil {
			return err
		}
		if bytes.IndexByte(value, 0) >= 0 {
			return fmt.Errorf("argument %d holds a NUL; wrap it in base64encode(), or make it a file's content", i+1)
		}
		word := string(value)
		if o.Args = append(o.Args, word); !bareWord.MatchString(word) {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		content = append(content, word+"\n"...)
	}
	o.add(ArgsFile, content, b.Owner, b.Args...)
	return nil
}

func (o *Opened) addRemote(b schema.Bundle, r resolver) (err error) {
	if len(b.Remote) == 0 {
		o.Remote = []byte("{}\n")
		o.add(RemoteFile, o.Remote, b.Owner)
		return nil
	}
	o.Remote, err = r.join(RemoteFile, b.Remote)
	o.add(RemoteFile, o.Remote, b.Owner, b.Remote)
	return err
}
