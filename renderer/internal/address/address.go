// Package address finds the network addresses in the text of config values.
package address

import (
	"regexp"
	"slices"
	"strings"
)

// An Address is a host, with whatever else the text says about it.
type Address struct {
	Scheme, Host, Port string
	// Offset is where the host starts in the text.
	Offset int
}

func (a Address) String() string {
	if a.Port == "" {
		return a.Host
	}
	return a.Host + ":" + a.Port
}

// Certain is false for a dotted name alone, which may as well name a file or a class.
func (a Address) Certain() bool { return a.Scheme != "" || a.Port != "" }

// Same takes a port that either leaves out to be the other's.
func (a Address) Same(b Address) bool {
	return a.Host == b.Host && (a.Port == "" || b.Port == "" || a.Port == b.Port)
}

var (
	// The user part is matched only to be left out: it may hold a password.
	pattern = regexp.MustCompile(`(?:([A-Za-z][A-Za-z0-9+]*)://(?:[^\s/"']*@)?|[^\s/"'@]*@tcp\()?` +
		`(\[[0-9A-Fa-f:]+\]|[A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?)(?::([1-9][0-9]{1,4})\b)?`)
	ipv4  = regexp.MustCompile(`^\d+\.\d+\.\d+\.\d+$`)
	local = []string{"localhost", "127.0.0.1", "0.0.0.0", "[::1]", "[::]"}
)

// Find returns the addresses in text, apart from those of the machine itself.
func Find(text string) []Address {
	if !strings.ContainsAny(text, ".:") {
		return nil
	}
	var found []Address
	for _, m := range pattern.FindAllStringSubmatchIndex(text, -1) {
		group := func(i int) string {
			if m[2*i] < 0 {
				return ""
			}
			return strings.ToLower(text[m[2*i]:m[2*i+1]])
		}
		a := Address{Scheme: group(1), Host: group(2), Port: group(3), Offset: m[4]}
		if (a.Certain() || strings.Contains(a.Host, ".")) && IsRemote(a.Host) {
			found = append(found, a)
		}
	}
	return found
}

// IsRemote reports whether host, in lower case, could name another machine.
// A time or a version number could not.
func IsRemote(host string) bool {
	named := strings.ContainsFunc(host, func(r rune) bool { return r >= 'a' && r <= 'z' || r == '[' })
	return (named || ipv4.MatchString(host)) && !slices.Contains(local, host)
}

// Parse reads what String writes.
func Parse(text string) Address {
	if i := strings.LastIndex(text, ":"); i > strings.LastIndex(text, "]") {
		return Address{Host: text[:i], Port: text[i+1:]}
	}
	return Address{Host: text}
}
