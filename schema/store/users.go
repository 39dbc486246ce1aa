package store

import (
	"context"
	"errors"
	"fmt"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/trust"
)

// SetUpUsers makes the users that certificates name, and turns on etcd's checks:
// proxies write Resound's keys, and each target's hosts read their own. It
// returns the users' names, and may be run again for more targets.
func (s *Store) SetUpUsers(ctx context.Context, targets []schema.Target) (users []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, 6*callTimeout)
	defer cancel()
	if _, err := s.get(ctx, top); err != nil {
		return nil, err
	}
	grant := func(id trust.Identity, prefix string, permission clientv3.PermissionType) {
		users, err = append(users, id.CommonName()), errors.Join(err, s.grant(ctx, id.CommonName(), prefix, permission))
	}
	grant(trust.Identity{Role: trust.Admin}, "", 0)
	grant(trust.Identity{Role: trust.Proxy}, top, clientv3.PermissionType(clientv3.PermReadWrite))
	for _, t := range targets {
		grant(trust.Identity{Role: trust.Host, Target: t}, Prefix(t), clientv3.PermissionType(clientv3.PermRead))
	}
	if err == nil {
		_, err = s.etcd.AuthEnable(ctx)
	}
	return users, err
}

// grant gives a user a role of the same name. etcd's root role needs no prefix.
func (s *Store) grant(ctx context.Context, name, prefix string, permission clientv3.PermissionType) error {
	_, err := s.etcd.UserAddWithOptions(ctx, name, "", &clientv3.UserAddOptions{NoPassword: true})
	if err == nil || errors.Is(err, rpctypes.ErrUserAlreadyExist) {
		_, err = s.etcd.RoleAdd(ctx, name)
	}
	if err == nil || errors.Is(err, rpctypes.ErrRoleAlreadyExist) {
		_, err = s.etcd.UserGrantRole(ctx, name, name)
	}
	if err == nil && prefix != "" {
		_, err = s.etcd.RoleGrantPermission(ctx, name, prefix, clientv3.GetPrefixRangeEnd(prefix), permission)
	}
	if err != nil {
		return fmt.Errorf("set up the etcd user %s: %w", name, err)
	}
	return nil
}
