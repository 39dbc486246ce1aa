package gitsource

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"github.com/resound/resound/schema"
)

// Anybody can propose a commit, so what it adds to the branch is bounded.
const (
	maxProposalBytes    = 128 << 20 // as downloaded
	maxProposalUnpacked = 512 << 20
	maxProposalObjects  = 100_000
	maxObjectBytes      = 32 << 20
	// Nothing collects the proposals that were never merged. Once they add up
	// to maxProposed, the clone is made again.
	maxProposed = 1 << 30
)

// Refs returns the remote's references that start with prefix.
func (s *Source) Refs(ctx context.Context, prefix string) (map[string]schema.Commit, error) {
	x := &exchange{remote: s.remote, holds: func(plumbing.Hash) bool { return true }}
	if err := s.remote.converse(ctx, x); err != nil {
		return nil, fmt.Errorf("list the references beside %s: %w", s.remote, err)
	}
	refs := map[string]schema.Commit{}
	for name, hash := range x.offered {
		if strings.HasPrefix(name, prefix) {
			refs[name] = schema.Commit(hash.String())
		}
	}
	return refs, nil
}

// FetchProposal brings in commit, which is untrusted, from a reference such as
// refs/pull/7/head. It fails with ErrUnknown if the reference is elsewhere by
// now, or not there yet. A Fetch must have come first.
func (s *Source) FetchProposal(ctx context.Context, ref string, commit schema.Commit) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	want := plumbing.NewHash(string(commit))
	if s.clone.holds(want) {
		return nil
	}
	pack, err := s.clone.scratch()
	if err != nil {
		return err
	}
	defer pack.Close()
	from, download := *s.remote, &meteredWriter{to: pack}
	from.ref = plumbing.ReferenceName(ref)
	tip, err := from.download(ctx, s.clone.tip(), func(tip plumbing.Hash) bool { return tip != want }, download)
	if err != nil {
		return err
	}
	if tip != want {
		return fmt.Errorf("%w %s: %s is at %.7s", ErrUnknown, commit.Short(), ref, tip)
	}
	if err := checkPack(pack); err != nil {
		return err
	}
	s.proposed += download.written
	return s.clone.add(want, pack)
}

type meteredWriter struct {
	to      io.Writer
	written int64
}

func (w *meteredWriter) Write(p []byte) (int, error) {
	if w.written += int64(len(p)); w.written > maxProposalBytes {
		return 0, fmt.Errorf("%w: its commits take more than %d MiB to download", ErrTooLarge, maxProposalBytes>>20)
	}
	return w.to.Write(p)
}

// checkPack goes by the sizes that objects declare. It must come before the
// pack is stored, because go-git unpacks objects in memory to index them.
func checkPack(pack *os.File) error {
	if _, err := pack.Seek(0, io.SeekStart); err != nil {
		return err
	}
	scanner := packfile.NewScanner(pack)
	_, count, err := scanner.Header()
	if err != nil {
		return fmt.Errorf("read the download: %w", err)
	}
	if count > maxProposalObjects {
		return fmt.Errorf("%w: its commits add more than %d files and folders", ErrTooLarge, maxProposalObjects)
	}
	var total uint64
	for range count {
		size, err := nextSize(scanner)
		switch total += size; {
		case err != nil:
			return fmt.Errorf("read the download: %w", err)
		case size > maxObjectBytes:
			return fmt.Errorf("%w: one of its commits adds a file of more than %d MiB", ErrTooLarge, maxObjectBytes>>20)
		case total > maxProposalUnpacked:
			return fmt.Errorf("%w: its commits add more than %d MiB", ErrTooLarge, maxProposalUnpacked>>20)
		}
	}
	return nil
}

// nextSize returns how large the next object is once it is unpacked.
func nextSize(scanner *packfile.Scanner) (uint64, error) {
	header, err := scanner.NextObjectHeader()
	if err != nil {
		return 0, err
	}
	size := uint64(header.Length)
	if !header.Type.IsDelta() || size > maxObjectBytes {
		return size, nil
	}
	var delta bytes.Buffer
	if _, _, err := scanner.NextObject(&delta); err != nil {
		return 0, err
	}
	// A delta starts with the sizes of its base and of its result.
	if _, err := binary.ReadUvarint(&delta); err != nil {
		return 0, err
	}
	result, err := binary.ReadUvarint(&delta)
	return max(size, result), err
}
