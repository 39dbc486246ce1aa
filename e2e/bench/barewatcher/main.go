// Command barewatcher is the least that delivers a value from etcd to a host: it
// watches one key, and replaces one file durably. It prints a line once it
// watches, and another after each write.
package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

func main() {
	if len(os.Args) != 7 {
		log.Fatal("usage: barewatcher ETCD_URL CA CERT CERT_KEY KEY FILE")
	}
	a := os.Args[1:]
	etcd, err := dial(a[0], a[1], a[2], a[3])
	if err == nil {
		err = watch(etcd, a[4], a[5])
	}
	log.Fatal(err)
}

func dial(url, caFile, certFile, keyFile string) (*clientv3.Client, error) {
	ca, caErr := os.ReadFile(caFile)
	cert, certErr := tls.LoadX509KeyPair(certFile, keyFile)
	if err := errors.Join(caErr, certErr); err != nil {
		return nil, err
	}
	config := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{cert}}
	config.RootCAs.AppendCertsFromPEM(ca)
	return clientv3.New(clientv3.Config{Endpoints: []string{url}, TLS: config, Logger: zap.NewNop()})
}

func watch(etcd *clientv3.Client, key, file string) error {
	for resp := range etcd.Watch(context.Background(), key, clientv3.WithCreatedNotify()) {
		for _, event := range resp.Events {
			if err := write(file, event.Kv.Value); err != nil {
				return err
			}
		}
		fmt.Println()
	}
	return errors.New("etcd closed the watch")
}

func write(file string, content []byte) error {
	if err := renameio.WriteFile(file, content, 0o644, renameio.WithTempDir(filepath.Dir(file))); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(file))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
