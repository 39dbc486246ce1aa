package gitsource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strconv"

	"github.com/go-git/go-git/v5/plumbing/transport"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

func sshLogin(ep *transport.Endpoint, keyFile, knownHosts string) func(context.Context) (transport.AuthMethod, error) {
	return func(ctx context.Context) (transport.AuthMethod, error) {
		keys, err := sshKeys(ctx, keyFile)
		if err != nil {
			return nil, err
		}
		auth := &gitssh.PublicKeysCallback{User: sshUser(ep), Callback: func() ([]ssh.Signer, error) { return keys, nil }}
		if knownHosts == "" {
			return auth, nil // go-git reads the usual files
		}
		if _, err := os.Stat(knownHosts); err != nil {
			return nil, fmt.Errorf("read the known hosts: %w", err)
		}
		hosts, err := gitssh.NewKnownHostsDb(knownHosts)
		if err != nil {
			return nil, fmt.Errorf("read the known hosts: %w", err)
		}
		// Unless it is told which kinds of key are known, a server may show another.
		auth.HostKeyCallback, auth.HostKeyAlgorithms = hosts.HostKeyCallback(), hosts.HostKeyAlgorithms(sshAddress(ep))
		return auth, nil
	}
}

func sshUser(ep *transport.Endpoint) string {
	if ep.User != "" {
		return ep.User
	}
	name := "git"
	if me, err := user.Current(); err == nil {
		name = me.Username
	}
	return cmp.Or(gitssh.DefaultSSHConfig.Get(ep.Host, "User"), name)
}

// sshAddress is what go-git dials, which may be an alias of ssh_config.
func sshAddress(ep *transport.Endpoint) string {
	if host := gitssh.DefaultSSHConfig.Get(ep.Host, "Hostname"); host != "" {
		return net.JoinHostPort(host, gitssh.DefaultSSHConfig.Get(ep.Host, "Port"))
	}
	return net.JoinHostPort(ep.Host, strconv.Itoa(cmp.Or(ep.Port, gitssh.DefaultPort)))
}

// sshKeys returns the key in file, or else those that ssh would try.
func sshKeys(ctx context.Context, file string) ([]ssh.Signer, error) {
	if file != "" {
		key, err := readKey(file)
		return []ssh.Signer{key}, err
	}
	keys := agentKeys(ctx)
	if home, err := os.UserHomeDir(); err == nil {
		for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
			if key, err := readKey(filepath.Join(home, ".ssh", name)); err == nil {
				keys = append(keys, key)
			}
		}
	}
	if len(keys) == 0 {
		return nil, errors.New("no SSH key: name one, run ssh-agent, or keep one without a passphrase in ~/.ssh")
	}
	return keys, nil
}

// agentKeys can sign until ctx ends. Like ssh, it passes over a dead agent.
func agentKeys(ctx context.Context) []ssh.Signer {
	socket := os.Getenv("SSH_AUTH_SOCK")
	if socket == "" {
		return nil
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	keys, _ := agent.NewClient(conn).Signers()
	return keys
}

func readKey(file string) (ssh.Signer, error) {
	pem, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("read the SSH key: %w", err)
	}
	key, err := ssh.ParsePrivateKey(pem)
	if err != nil {
		return nil, fmt.Errorf("%s is not an SSH private key without a passphrase", file)
	}
	return key, nil
}
