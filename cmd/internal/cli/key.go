package cli

// KeyLabel shows a public key by the name of its recipient or, with none, by
// both its ends: SSH keys all start alike, and post-quantum ones fill a screen.
func KeyLabel(name, key string) string {
	const end = 12
	if runes := []rune(key); name == "" && len(runes) > 2*end {
		return string(runes[:end]) + "..." + string(runes[len(runes)-end:])
	} else if name == "" {
		return key
	}
	return name
}
