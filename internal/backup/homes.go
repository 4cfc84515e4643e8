package backup

import (
	"context"
	"slices"
	"strings"

	"github.com/weir/weir/internal/store/broker"
)

// home returns the NATS that holds a stream. A region's streams are named <region>_…, and the control store's have no _.
func (s *Service) home(stream string) *broker.Conn {
	name, _, regional := strings.Cut(stream, "_")
	if !regional {
		return s.cfg.ControlConn
	}
	if region, served := s.cfg.Regions.Get(name); served && region.Conn != nil {
		return region.Conn
	}
	return s.cfg.Conn
}

func (s *Service) table(name string) broker.Stream { return s.home(name).Table(name) }

func (s *Service) log(name string) broker.Stream { return s.home(name).Log(name) }

// conns returns each NATS that the deployment uses.
func (s *Service) conns() map[*broker.Conn]bool {
	conns := map[*broker.Conn]bool{s.cfg.Conn: true, s.cfg.ControlConn: true}
	for _, region := range s.cfg.Regions.All() {
		conns[s.home(region.Name+catalogSuffix)] = true
	}
	return conns
}

// streams gathers, sorted, the names that list gives for each NATS. It leaves out other deployments' regions, which may
// share one, and streams that were left behind in a NATS that is no longer their home.
func (s *Service) streams(ctx context.Context, list func(*broker.Conn, context.Context) ([]string, error)) (all []string, err error) {
	for conn := range s.conns() {
		names, err := list(conn, ctx)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			region, _, regional := strings.Cut(name, "_")
			if _, foreign := s.cfg.Regions.Elsewhere(region); s.home(name) == conn && (!regional || !foreign) {
				all = append(all, name)
			}
		}
	}
	slices.Sort(all)
	return all, nil
}

// sharesControl reports whether other deployments may be using the control store, which can then outlive this one.
func (s *Service) sharesControl() bool {
	return s.cfg.ControlConn != s.cfg.Conn || len(s.cfg.Regions.Known()) > len(s.cfg.Regions.All())
}
