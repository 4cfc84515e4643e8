package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/redis/go-redis/v9"
	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/node"
)

const serveHelp = `Run a gateway. With no settings it embeds NATS JetStream and Redis, and listens on loopback.

Each flag is also a variable (--tls-cert is WEIR_TLS_CERT) and a key of the YAML file
given by --config (tls-cert or tls_cert). A flag wins over a variable, and a variable
over the file. Only the file gives plans and prices, a region's own backends, other
deployments' regions and a shared control store; see deploy/weir.yaml.

WEIR_OPERATOR_TOKEN authenticates the operator, and WEIR_MASTER_KEY encrypts tenants'
keys. Each is 16 characters or more. One that is not given is made at the first start
and kept in the data folder, as operator-token or master-key.

Logs are JSON lines on standard error. SIGTERM or Ctrl-C answers waiting calls,
finishes writes and exits 0.`

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "serve",
		Short:   "Run a gateway",
		Long:    serveHelp,
		Example: "  weir serve --demo\n  weir serve --data /var/lib/weir --public :7480 --redis redis://127.0.0.1:6379",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			err := serve(cmd)
			if cmd.Context().Err() != nil && errors.Is(err, context.Canceled) {
				return nil // A stop that comes during the start is still a clean one.
			}
			return err
		},
	}
	config.AddFlags(cmd.Flags())
	return cmd
}

func serve(cmd *cobra.Command) error {
	cfg, err := config.Load(cmd.Flags(), os.Getenv)
	if err != nil {
		return err
	}
	cfg.Version = version()
	log := slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: cfg.LogLevel}))
	redis.SetLogger(redisLog{log.With("component", "redis")})
	log.Info("starting", "version", version(), "data", cfg.Data, "regions", cfg.Regions)

	paceCollector(cmd.Context())
	n, err := node.Open(cmd.Context(), cfg, log)
	if err != nil {
		return err
	}
	defer n.Close()
	if cfg.Demo {
		demo, err := n.SeedDemo(cmd.Context())
		if err != nil {
			return fmt.Errorf("set up the demo: %w", err)
		}
		_, unsaved := profile{Endpoint: demo.PublicURL, Key: demo.Key, CA: demo.SelfSignedCert}.save(demoProfile)
		if unsaved != nil {
			log.Warn("the command line will need WEIR_ENDPOINT and WEIR_KEY", "error", unsaved)
		}
		if err := printDemo(cmd.OutOrStdout(), demo, unsaved == nil); err != nil {
			return err
		}
	}
	return n.Serve(cmd.Context())
}

// redisLog keeps the Redis client's messages, which it sends to one logger for the whole process, in the JSON log.
type redisLog struct{ log *slog.Logger }

func (l redisLog) Printf(ctx context.Context, format string, args ...any) {
	l.log.WarnContext(ctx, fmt.Sprintf(format, args...))
}
