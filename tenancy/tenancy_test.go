package tenancy

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/internal/testkit"
)

const (
	masterKey     = "a master key for tests"
	operatorToken = "an operator token for tests"
)

// start opens the service as a new process would.
func start(t *testing.T, conn *broker.Conn, master, operator string) (*Service, error) {
	t.Helper()
	control, err := catalog.Open(t.Context(), conn, "control", testkit.Log(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(control.Close)
	s, err := Open(t.Context(), Config{
		Catalog: control, Conn: conn, Log: testkit.Log(t), MasterKey: master, OperatorToken: operator, Regions: []string{"east", "west"},
	})
	if err == nil {
		t.Cleanup(s.Close)
	}
	return s, err
}

func mustStart(t *testing.T, conn *broker.Conn) *Service {
	t.Helper()
	s, err := start(t, conn, masterKey, operatorToken)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func create(t *testing.T, s *Service, name string, regions ...string) api.NewTenant {
	t.Helper()
	created, err := s.Create(t.Context(), api.TenantSettings{Name: name, Regions: regions})
	if err != nil {
		t.Fatal(err)
	}
	return created
}

func TestAKeyOpensOnlyItsOwnTenant(t *testing.T) {
	s := mustStart(t, testkit.Broker(t))
	acme, zenith := create(t, s, "acme", "west", "west"), create(t, s, "zenith")
	if !slices.Equal(acme.Regions, []string{"west"}) || !slices.Equal(zenith.Regions, []string{"east", "west"}) {
		t.Errorf("regions: %v and %v", acme.Regions, zenith.Regions)
	}
	caller, err := s.Authenticate(t.Context(), acme.Key)
	if err != nil {
		t.Fatal(err)
	}
	if caller.Tenant.ID != acme.ID || !caller.Can(api.ScopeAdmin) || !caller.Tenant.Reaches("west") || caller.Tenant.Reaches("east") {
		t.Errorf("caller %+v of tenant %+v", caller, caller.Tenant)
	}
	var messages []string
	for _, wrong := range []api.Key{
		{}, {ID: acme.Key.ID}, {ID: acme.Key.ID, Secret: zenith.Key.Secret}, {ID: acme.Key.ID, Secret: acme.Key.Secret + "x"},
		{ID: "wk_unknown", Secret: acme.Key.Secret},
	} {
		_, err := s.Authenticate(t.Context(), wrong)
		if api.CodeOf(err) != api.Unauthenticated {
			t.Fatalf("%+v: %v", wrong, err)
		}
		messages = append(messages, err.Error())
	}
	if len(slices.Compact(messages)) != 1 {
		t.Errorf("the errors tell wrong keys apart: %q", messages)
	}
}

func TestScopes(t *testing.T) {
	writer, admin := Caller{key: &key{Scopes: []api.Scope{api.ScopeWrite}}}, Caller{key: &key{Scopes: []api.Scope{api.ScopeAdmin}}}
	if !writer.Can(api.ScopeView, api.ScopeWrite) || writer.Can(api.ScopeConsume) || writer.Can(api.ScopeAdmin) {
		t.Error("a write key must have the write scope and no other")
	}
	if !admin.Can(api.ScopeConsume) {
		t.Error("an admin key must have every scope")
	}
}

func TestOperatorToken(t *testing.T) {
	s := mustStart(t, testkit.Broker(t))
	for token, want := range map[string]bool{operatorToken: true, "": false, operatorToken + " ": false, masterKey: false} {
		if s.IsOperator(token) != want {
			t.Errorf("IsOperator(%q) is not %v", token, want)
		}
	}
}

func TestARestartNeedsTheSameMasterKey(t *testing.T) {
	conn := testkit.Broker(t)
	first, err := mustStart(t, conn).Ensure(t.Context(), "demo")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := start(t, conn, "some other master key", operatorToken); !errors.Is(err, ErrWrongMasterKey) {
		t.Fatalf("with another master key: %v", err)
	}
	s := mustStart(t, conn)
	if again, err := s.Ensure(t.Context(), "demo"); err != nil || again.Key != first.Key || again.ID != first.ID {
		t.Errorf("Ensure gave %+v, then %+v, %v", first, again, err)
	}
	if _, err := s.Authenticate(t.Context(), first.Key); err != nil {
		t.Error(err)
	}
}

func TestShortSecretsAreRefused(t *testing.T) {
	conn := testkit.Broker(t)
	if _, err := start(t, conn, "short", operatorToken); err == nil || !strings.Contains(err.Error(), "WEIR_MASTER_KEY") {
		t.Errorf("a short master key: %v", err)
	}
	if _, err := start(t, conn, masterKey, ""); err == nil || !strings.Contains(err.Error(), "WEIR_OPERATOR_TOKEN") {
		t.Errorf("no operator token: %v", err)
	}
}

func TestTheStoreHoldsNoSecret(t *testing.T) {
	conn := testkit.Broker(t)
	s := mustStart(t, conn)
	acme := create(t, s, "acme")
	messages, err := conn.Table("control").Read(t.Context(), 1, 100, 1<<20)
	if err != nil {
		t.Fatal(err)
	}
	stored := slices.Clone(s.keys.Get(acme.Key.ID).Sealed) // The document holds these bytes as base64.
	for _, m := range messages {
		stored = append(stored, m.Data...)
	}
	if !bytes.Contains(stored, []byte(acme.Key.ID)) {
		t.Fatal("the key's document was not among those read")
	}
	for _, secret := range []string{acme.Key.Secret, masterKey, operatorToken} {
		if bytes.Contains(stored, []byte(secret)) {
			t.Errorf("%q is stored in clear", secret)
		}
	}
}

func TestBadSettingsStoreNothing(t *testing.T) {
	s := mustStart(t, testkit.Broker(t))
	for names, settings := range map[string]api.TenantSettings{
		"name is required": {},
		`"a b"`:            {Name: "a b"},
		`"north"`:          {Name: "a", Regions: []string{"north"}},
		"regions is empty": {Name: "a", Regions: []string{}},
	} {
		if _, err := s.Create(t.Context(), settings); api.CodeOf(err) != api.InvalidArgument || !strings.Contains(err.Error(), names) {
			t.Errorf("%+v: %v", settings, err)
		}
	}
	if tenants, keys := len(s.tenants.All()), len(s.keys.All()); tenants+keys != 0 {
		t.Errorf("%d tenants and %d keys were stored", tenants, keys)
	}
}

func TestRacingCreationsLeaveOneTenantAndOneKey(t *testing.T) {
	s := mustStart(t, testkit.Broker(t))
	codes := make([]api.Code, 8)
	var racing sync.WaitGroup
	for i := range codes {
		racing.Go(func() {
			_, err := s.Create(t.Context(), api.TenantSettings{Name: "acme"})
			codes[i] = api.CodeOf(err)
		})
	}
	racing.Wait()
	if won := slices.DeleteFunc(codes, func(c api.Code) bool { return c == api.AlreadyExists }); !slices.Equal(won, []api.Code{""}) {
		t.Errorf("outcomes other than already_exists: %q", won)
	}
	if tenants, keys := len(s.tenants.All()), len(s.keys.All()); tenants != 1 || keys != 1 {
		t.Errorf("%d tenants and %d keys", tenants, keys)
	}
}
