package format

import (
	"encoding/base64"
	"net/url"
)

// A Func is an encoding that the host applies once it knows the argument.
// Names are stored in bundles, so a name keeps its meaning for good.
type Func string

// The functions that config authors may call on a secret or a host value.
const (
	URLEncode    Func = "urlencode"
	Base64Encode Func = "base64encode"
)

// An error from one of these must not quote the argument.
var funcs = map[Func]func(arg []byte) ([]byte, error){
	URLEncode: func(arg []byte) ([]byte, error) {
		return []byte(url.QueryEscape(string(arg))), nil
	},
	Base64Encode: func(arg []byte) ([]byte, error) {
		return base64.StdEncoding.AppendEncode(nil, arg), nil
	},
}
