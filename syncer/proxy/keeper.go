package proxy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/store"
)

const (
	retryEtcd = 200 * time.Millisecond
	// Each try lists all of etcd, and a newer record is not about to go away.
	retryNewer = 5 * time.Second
)

// A keeper follows etcd into the mirror, and puts back what a wipe, a restore or
// an edit by hand took out of etcd.
type keeper struct {
	store   *store.Store
	mirror  *mirror
	bundles *bundles
	log     *slog.Logger

	// heads and stacks are what etcd holds, sound or not, by the head's key.
	heads  map[store.Key]store.Entry
	stacks map[store.Key][]byte
}

func (k *keeper) run(ctx context.Context) {
	for {
		err := k.store.WatchAll(ctx,
			func(all []store.Entry, revision int64) error { return k.listed(ctx, all, revision) },
			func(entries []store.Entry, revision int64) error { return k.take(ctx, entries, revision, false) })
		if k.mirror.setBroken(err) && ctx.Err() == nil {
			k.log.Warn("cannot follow etcd; hosts are served from this proxy's copy", "error", err)
		}
		pause := retryEtcd
		if errors.Is(err, schema.ErrNewerFormat) {
			pause = retryNewer
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

// listed takes in all of etcd, and as gone whatever else the mirror has.
func (k *keeper) listed(ctx context.Context, all []store.Entry, revision int64) error {
	k.heads, k.stacks = map[store.Key]store.Entry{}, map[store.Key][]byte{}
	k.bundles.reset()
	have := make(map[store.Key][]byte, len(all))
	for _, e := range all {
		have[e.Key] = e.Record
	}
	// An echo or verdict that a sound etcd lacks was collected while this proxy was away.
	var wentBack bool
	k.mirror.read(func(targets map[schema.Target]State) {
		wentBack = revision < k.mirror.revision
		for t, state := range targets {
			for _, key := range state.keys(t) {
				if _, ok := have[key]; !ok {
					all = append(all, store.Entry{Key: key})
				}
				if key.Kind == store.Heads {
					theirs, _ := schema.Decode[schema.Head](have[key]) // a damaged head has serial 0
					wentBack = wentBack || theirs.Serial < state.Heads[key.Name].Serial
				}
			}
		}
	})
	if err := k.take(ctx, all, revision, wentBack); err != nil {
		return err
	}
	if k.mirror.setBroken(nil) {
		k.log.Info("following etcd")
	}
	return nil
}

// take accepts each entry, or writes the mirror's record over it. One newer
// record stops it all: a proxy that went on would collect that head's bundles, or
// show a roster without that echo's host.
func (k *keeper) take(ctx context.Context, entries []store.Entry, revision int64, wentBack bool) error {
	for _, e := range entries {
		if err := schema.CheckFormat(e.Record); err != nil {
			return fmt.Errorf("%s: %w", e.Key, err)
		}
	}
	var accepted []store.Entry
	apps, restore := map[store.Key]bool{}, map[store.Key][]byte{}
	for _, e := range entries {
		head := store.Key{Target: e.Target, Kind: store.Heads, Name: e.Name}
		switch e.Kind {
		case store.Bundles:
			k.bundles.saw(e)
		case store.Stacks:
			k.stacks[head], apps[head] = e.Record, true
		case store.Heads:
			k.heads[head], apps[head] = e, true
			if _, repair := mergeHead(k.mirror.head(e.Target, e.Name), e, time.Now()); !repair {
				accepted = append(accepted, e)
			}
		case store.Echoes, store.Verdicts:
			if delete(restore, e.Key); k.lost(e, wentBack, restore) {
				continue
			}
			accepted = append(accepted, e)
		}
	}
	k.mirror.accept(accepted, revision)

	// The roster goes back first: a head without it could be confirmed by too few.
	if _, err := k.store.Put(ctx, restore); err != nil {
		return err
	}
	if len(restore) > 0 {
		k.mirror.repairs.Add(int64(len(restore)))
		k.log.Warn("put lost echoes and verdicts back into etcd", "count", len(restore))
	}
	for key := range apps {
		if err := k.mend(ctx, key); err != nil {
			return err
		}
	}
	return nil
}

// lost reports whether the mirror knows better than e, and then adds its record
// to restore.
func (k *keeper) lost(e store.Entry, wentBack bool, restore map[store.Key][]byte) bool {
	k.mirror.read(func(targets map[schema.Target]State) {
		state := targets[e.Target]
		if e.Kind == store.Verdicts {
			mine, known := state.Verdicts[schema.Commit(e.Name)]
			if known && wentBack && older(e.Record, mine.Updated, func(v schema.Verdict) time.Time { return v.Updated }) {
				restore[e.Key] = schema.Encode(mine)
			}
			return
		}
		app, host := e.Split()
		mine, known := state.Echoes[app][host]
		if !known || expired(mine, state.Heads[app], time.Now()) {
			return
		}
		// While etcd is followed, any sound echo is news, whatever its proxy's clock said.
		var since time.Time
		if wentBack {
			since = mine.At
		}
		if (wentBack || k.mirror.broken == nil) && older(e.Record, since, func(e schema.Echo) time.Time { return e.At }) {
			restore[e.Key] = schema.Encode(mine)
		}
	})
	return restore[e.Key] != nil
}

// older is also true of a record that is missing or damaged.
func older[R schema.Record](encoded []byte, than time.Time, when func(R) time.Time) bool {
	r, err := schema.Decode[R](encoded)
	return err != nil || when(r).Before(than)
}

// mergeHead returns the head that etcd should hold, and whether it holds another.
func mergeHead(mine schema.Head, e store.Entry, now time.Time) (schema.Head, bool) {
	theirs, err := schema.Decode[schema.Head](e.Record)
	switch {
	case mine.Serial == 0:
		return theirs, false
	case err != nil || theirs.App != mine.App || theirs.Serial < mine.Serial && theirs.PinSerial <= mine.PinSerial:
		return mine, true
	case theirs.Serial == mine.Serial:
		return mine, !bytes.Equal(schema.Encode(theirs), schema.Encode(mine))
	case theirs.Serial < mine.Serial:
		return withLastOrder(theirs, mine, now), true
	case theirs.PinSerial >= mine.PinSerial:
		return theirs, false
	}
	return withLastOrder(mine, theirs, now), true
}

// withLastOrder merges a head that has the last rollback or unpin with a later one
// that was written through a proxy which never saw it.
func withLastOrder(ordered, later schema.Head, now time.Time) schema.Head {
	serial := max(later.Serial+1, schema.Serial(now.UnixMilli()))
	merged := ordered
	if merged.Base = serial; ordered.Pin == nil {
		merged, merged.Pin, merged.Pinned, merged.PinSerial = later, nil, false, ordered.PinSerial
	}
	merged.Serial, merged.Stable.Assigned = serial, serial
	return merged
}

// mend makes etcd's head and stack of one app what they should be.
func (k *keeper) mend(ctx context.Context, key store.Key) error {
	e := k.heads[key]
	head, repair := mergeHead(k.mirror.head(key.Target, key.Name), e, time.Now())
	k.bundles.headWritten(key, e.Revision, head)
	if head.Serial == 0 {
		return nil
	}
	stack, _ := schema.Decode[schema.Stack](k.stacks[key]) // a damaged one equals no head's
	if !repair && bytes.Equal(schema.Encode(stack), schema.Encode(head.Stack)) {
		return nil
	}
	// Hosts ignore a stack below one that they have applied, even a forged one.
	if stack.Serial > head.Serial {
		head.Serial = stack.Serial + 1
	}
	for _, r := range head.Releases() {
		if err := k.bundles.audit(ctx, store.BundleKey(key.Target, head.App, r.Digest)); err != nil {
			return err
		}
	}
	switch err := k.store.RestoreHead(ctx, key.Target, e.Revision, head); {
	case errors.Is(err, store.ErrConflict):
		return nil // the watch will show who was first
	case err != nil:
		return err
	}
	k.mirror.repairs.Add(1)
	k.log.Warn("put a lost or edited head back into etcd", "target", key.Target, "app", head.App)
	return nil
}
