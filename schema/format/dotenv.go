package format

import (
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"
)

var (
	dotenvName    = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	dotenvBare    = regexp.MustCompile(`^[A-Za-z0-9_./:@,+=%-]*$`)
	dotenvEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "`", "\\`")
)

func (e *encoder) dotenvDocument(v *Value) *Error {
	if err := e.needObject(v, "dotenv"); err != nil {
		return err
	}
	for _, f := range e.fields(v) {
		switch {
		case e.full():
			return e.refuse(v, errFull)
		case !dotenvName.MatchString(f.Key):
			return e.refuse(f.Value, errors.New(`a variable's name has only letters, digits and "_", and does not start with a digit`))
		}
		e.add(f.Key + "=")
		if err := e.flat(f.Value, "dotenv", escapeDotenv); err != nil {
			return err
		}
		e.add("\n")
	}
	return nil
}

// dotenvValue never joins two quoted parts, which only a shell would understand.
func dotenvValue(value []byte) ([]byte, error) {
	switch s := string(value); {
	case !utf8.Valid(value):
		return nil, errNotUTF8
	case strings.Contains(s, "\x00"):
		return nil, errors.New("a variable cannot hold a NUL; wrap it in base64encode(), or make it a file's content")
	case dotenvBare.Match(value):
		return value, nil
	// Some libraries take \\ and \' for escapes even between single quotes.
	case strings.Contains(s, "'") || strings.Contains(s, `\\`) || strings.HasSuffix(s, `\`):
		return []byte(`"` + dotenvEscaper.Replace(s) + `"`), nil
	default:
		return []byte("'" + s + "'"), nil
	}
}
