package node

import (
	"github.com/weir/weir/internal/backup"
	"github.com/weir/weir/internal/broker"
)

// openBackups builds the service behind weir backup and weir restore. The regions must be open.
func (n *Node) openBackups(conn *broker.Conn) (*backup.Service, error) {
	return backup.New(backup.Config{
		Conn: conn, Control: n.control, Tenancy: n.tenancy, Regions: n.regions, Spool: n.cfg.Data, Log: n.log,
	})
}
