package local

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/api"
)

// FromFiles is the source of a config that was read without the agent.
const FromFiles = "files"

// readInstalled reads the set behind an app's ..data link, so never parts of two.
func readInstalled(dir string, skipFiles bool) (*api.AppConfig, error) {
	link := filepath.Join(dir, "..data")
	name, err := os.Readlink(link)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("nothing is installed in %s", dir)
	} else if err != nil {
		return nil, err
	}
	set := os.DirFS(filepath.Join(dir, name))
	config, err := readCompanions(set)
	if err == nil && !skipFiles {
		config.Files, err = readFiles(set)
	}
	// A set that is being swept away looks like one that has fewer files.
	if now, _ := os.Readlink(link); now != name {
		err = errors.New("they changed while they were read")
	}
	if err != nil {
		return nil, fmt.Errorf("read the files in %s: %w", dir, err)
	}
	return config, nil
}

func readCompanions(set fs.FS) (*api.AppConfig, error) {
	version, err := fs.ReadFile(set, ".version")
	values, valuesErr := fs.ReadFile(set, ".remote.json")
	vars, varsErr := readWords(set, ".env_vars")
	args, argsErr := readWords(set, ".args")
	if err = cmp.Or(err, valuesErr, varsErr, argsErr); err != nil {
		return nil, err
	}
	config := &api.AppConfig{
		Version: strings.TrimSpace(string(version)), Values: string(values),
		EnvVars: vars, Args: args, Source: FromFiles,
	}
	if config.GetVersion() == "" || !json.Valid(values) {
		return nil, errors.New(".version or .remote.json is damaged")
	}
	return config, nil
}

func readWords(set fs.FS, name string) ([][]byte, error) {
	text, err := fs.ReadFile(set, name)
	if err != nil {
		return nil, err
	}
	words, err := shellquote.Split(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return api.Bytes(words), nil
}

// readFiles leaves out the agent's own files, and those meant for another user.
func readFiles(set fs.FS) (map[string][]byte, error) {
	files := map[string][]byte{}
	return files, fs.WalkDir(set, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() || schema.CheckFileName(name) != nil {
			return err
		}
		content, err := fs.ReadFile(set, name)
		if err == nil {
			files[name] = content
		} else if !errors.Is(err, fs.ErrPermission) {
			return err
		}
		return nil
	})
}
