package api

import (
	"encoding/json"
	"time"
	"unicode/utf8"
)

// SocketName is that of an agent's default socket, in its state folder.
const SocketName = "agent.sock"

// Bytes converts variables or arguments for the wire, where a string must be UTF-8.
func Bytes(list []string) [][]byte {
	out := make([][]byte, len(list))
	for i, s := range list {
		out[i] = []byte(s)
	}
	return out
}

// Strings undoes Bytes.
func Strings(list [][]byte) []string {
	out := make([]string, len(list))
	for i, b := range list {
		out[i] = string(b)
	}
	return out
}

// A Document is an AppConfig as the HTTP API and resound-agent get print it.
type Document struct {
	Version string          `json:"version"`
	Values  json.RawMessage `json:"values"`
	// A file is in BinaryFiles if it is not UTF-8, which a JSON string cannot hold.
	Files       map[string]string `json:"files"`
	BinaryFiles map[string][]byte `json:"binary_files,omitempty"`
	EnvVars     []string          `json:"env_vars"`
	Args        []string          `json:"args"`
	Source      string            `json:"source"`
	// Both are null if the agent has never known this version to be the newest.
	CurrentAt    *time.Time `json:"current_at"`
	StaleSeconds *int64     `json:"stale_seconds"`
}

// Document returns c as it stands at now.
func (c *AppConfig) Document(now time.Time) Document {
	d := Document{
		Version: c.GetVersion(), Values: json.RawMessage(c.GetValues()), Source: c.GetSource(),
		Files: map[string]string{}, BinaryFiles: map[string][]byte{},
		EnvVars: Strings(c.GetEnvVars()), Args: Strings(c.GetArgs()),
	}
	for name, content := range c.GetFiles() {
		if utf8.Valid(content) {
			d.Files[name] = string(content)
		} else {
			d.BinaryFiles[name] = content
		}
	}
	if at := c.GetCurrentAt(); at != nil {
		d.CurrentAt, d.StaleSeconds = new(at.AsTime()), new(int64(max(0, now.Sub(at.AsTime())/time.Second)))
	}
	return d
}
