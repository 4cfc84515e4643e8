package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/backup"
)

func backupCommand() *cobra.Command {
	var gateway operatorLink
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy a running deployment into one archive",
		Long: "Copy a running deployment's tenants, topics, records and checkpoints into FILE, or to standard output if it is -.\n" +
			"FILE is replaced only by an archive that is whole. The master key is not in it: keep that too.",
		Example: "  weir backup weir.backup --data /var/lib/weir",
		Args:    oneFile,
		RunE: func(cmd *cobra.Command, args []string) error {
			response, err := gateway.call(cmd, http.MethodGet, "/v1/backup", nil)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			var summary backup.Summary
			receive := func(w io.Writer) (err error) {
				summary, err = backup.Verify(io.TeeReader(response.Body, w))
				if api.CodeOf(err) != "" {
					return fmt.Errorf("the backup did not arrive whole; look for request %s in the gateway's log, and try again",
						response.Header.Get("X-Request-Id"))
				}
				return err
			}
			if args[0] == "-" {
				err = receive(cmd.OutOrStdout())
			} else {
				err = replaceFile(args[0], receive)
			}
			if err == nil {
				report(cmd, "Backed up", summary)
			}
			return err
		},
	}
	gateway.addFlags(cmd)
	return cmd
}

func restoreCommand() *cobra.Command {
	var gateway operatorLink
	var fromBucket client.RestoreRequest
	cmd := &cobra.Command{
		Use:   "restore FILE | --from URL",
		Short: "Fill a running deployment that has no tenants from an archive or a bucket",
		Long: "Fill a running deployment from FILE, or from standard input if it is -. The deployment must have no tenants, and\n" +
			"the master key and regions of the one that was backed up. If a restore is interrupted, run it again.\n\n" +
			"With --from, the gateway reads another deployment's bucket instead, and changes nothing there.",
		Example: "  weir restore weir.backup --data /var/lib/weir\n  weir restore --from s3://logs/prod --region east=west",
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case fromBucket.From != "" && len(args) > 0:
				return errors.New("give an archive or --from, not both")
			case fromBucket.From != "":
				return nil
			case len(fromBucket.Regions) > 0:
				return errors.New("--region goes with --from")
			}
			return oneFile(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if fromBucket.From != "" {
				return restoreFromBucket(cmd, gateway.open, fromBucket)
			}
			archive := cmd.InOrStdin()
			if args[0] != "-" {
				file, err := os.Open(args[0])
				if err != nil {
					return err
				}
				defer file.Close()
				archive = file
			}
			response, err := gateway.call(cmd, http.MethodPost, "/v1/restore", archive)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			var summary backup.Summary
			if err := json.NewDecoder(response.Body).Decode(&summary); err != nil {
				return fmt.Errorf("read the gateway's reply: %w", err)
			}
			report(cmd, "Restored", summary)
			return nil
		},
	}
	cmd.Flags().StringVar(&fromBucket.From, "from", "", "the other deployment's --object-store, a `URL` such as s3://BUCKET/PREFIX")
	cmd.Flags().StringToStringVar(&fromBucket.Regions, "region", nil, "restore only this region, under that name here: `FROM=TO`; may be repeated")
	gateway.addFlags(cmd)
	return cmd
}

func oneFile(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("name one archive, as in '%s weir.backup'", cmd.CommandPath())
	}
	return nil
}

func report(cmd *cobra.Command, verb string, s backup.Summary) {
	cmd.PrintErrf("%s the deployment as of %s: tenants %d, topics %d, groups %d, bytes %d\n", verb,
		time.UnixMilli(int64(s.CreatedAt)).UTC().Format(time.RFC3339), s.Tenants, s.Topics, s.Groups, s.Bytes)
}

// replaceFile puts what fill writes at path, readable only by its owner, once all of it is on disk.
func replaceFile(path string, fill func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file; name a file, or - for standard output", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".partial-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }() // After the rename there is nothing to remove.
	if err := errors.Join(fill(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_, _ = dir.Sync(), dir.Close() // Not every system can sync a folder.
	}
	return nil
}

// call returns the response to a call that succeeded.
func (o *operatorLink) call(cmd *cobra.Command, method, path string, body io.Reader) (*http.Response, error) {
	if !strings.HasPrefix(o.endpoint, "http://") && !strings.HasPrefix(o.endpoint, "https://") {
		return nil, fmt.Errorf("the endpoint %q is not a URL; give one such as http://127.0.0.1:7481", o.endpoint)
	}
	token, err := o.token()
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, ExpectContinueTimeout: 10 * time.Second, DisableKeepAlives: true}
	if o.ca != "" {
		transport.TLSClientConfig, err = trusting(o.ca)
		if err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(cmd.Context(), method, strings.TrimRight(o.endpoint, "/")+path, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	if body != nil {
		request.Header.Set("Content-Type", backup.ContentType)
		request.Header.Set("Expect", "100-continue") // A refusal then comes before the upload.
	}
	response, err := (&http.Client{Transport: transport}).Do(request)
	if err != nil || response.StatusCode == http.StatusOK {
		return response, err
	}
	defer response.Body.Close()
	var reply api.ErrorReply
	if json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&reply) != nil || reply.Error == nil {
		return nil, fmt.Errorf("%s answered with status %d; is it a Weir gateway?", o.endpoint, response.StatusCode)
	}
	if reply.Error.Code == api.NotFound {
		return nil, fmt.Errorf("%s has no %s; give the gateway's internal listener as --endpoint", o.endpoint, path)
	}
	return nil, reply.Error
}
