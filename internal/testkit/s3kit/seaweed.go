package s3kit

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

const (
	seaweedFolder = "seaweedfs-4.18"
	// seaweedPatience is spent only by a test that is about to fail.
	seaweedPatience = 90 * time.Second
)

// seaweedPorts are the flags of every port that the server would otherwise choose by adding to another.
var seaweedPorts = []string{
	"s3.port", "s3.port.grpc", "master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc",
}

// StartSeaweed starts a real SeaweedFS on loopback, which ends with the test. It looks for weed in the folder
// WEIR_TEST_TOOLS, and then on the PATH. Without it the test is skipped, or fails if WEIR_TEST_NO_SKIP=1.
func StartSeaweed(t testing.TB) Endpoint {
	t.Helper()
	program := findSeaweed(t)
	dir := t.TempDir()
	const identities = `{"identities":[{"name":"weir","credentials":[{"accessKey":%q,"secretKey":%q}],"actions":["Admin"]}]}`
	if err := os.WriteFile(filepath.Join(dir, "s3.json"), fmt.Appendf(nil, identities, AccessKey, SecretKey), 0o600); err != nil {
		t.Fatal(err)
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()

	ports := unusedPorts(t, len(seaweedPorts))
	server := exec.Command(program, seaweedArguments(ports)...)
	server.Dir = dir
	server.Env = []string{"HOME=" + dir, "TMPDIR=" + dir} // It would take settings and keys from the user's.
	server.Stdout, server.Stderr = log, log
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = server.Process.Kill() // It fails only if the server has already gone.
		_ = server.Wait()         // A killed process always gives an error.
		removeSeaweedSockets(ports)
		if t.Failed() {
			text, _ := os.ReadFile(log.Name())
			t.Logf("the log of SeaweedFS ends:\n%s", text[max(0, len(text)-4000):])
		}
	})
	address := fmt.Sprint("127.0.0.1:", ports[0])
	if err := awaitBucket(t.Context(), address); err != nil {
		t.Fatalf("SeaweedFS did not start: %v", err)
	}
	return Endpoint("http://" + address)
}

func findSeaweed(t testing.TB) string {
	t.Helper()
	places := []string{"weed"}
	if tools := os.Getenv("WEIR_TEST_TOOLS"); tools != "" {
		places = []string{filepath.Join(tools, seaweedFolder, "bin", "weed"), "weed"}
	}
	for _, place := range places {
		if path, err := exec.LookPath(place); err == nil {
			return path
		}
	}
	const missing = "SeaweedFS (weed) is not in WEIR_TEST_TOOLS or on the PATH; run make seaweedfs, and then make test"
	if os.Getenv("WEIR_TEST_NO_SKIP") == "1" {
		t.Fatal(missing + " (WEIR_TEST_NO_SKIP=1 forbids skipping)")
	}
	t.Skip(missing)
	return ""
}

func seaweedArguments(ports []int) []string {
	arguments := []string{
		"-logtostderr", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=0",
		"-s3", "-s3.ip.bind=127.0.0.1", "-s3.config=s3.json", "-s3.port.iceberg=0",
	}
	for i, flag := range seaweedPorts {
		arguments = append(arguments, fmt.Sprintf("-%s=%d", flag, ports[i]))
	}
	return arguments
}

// unusedPorts holds them all until the last is found, so that none is given twice.
func unusedPorts(t testing.TB, count int) (ports []int) {
	t.Helper()
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports
}

// removeSeaweedSockets removes the files that the server names after its ports, and always puts in /tmp.
func removeSeaweedSockets(ports []int) {
	for _, port := range ports {
		paths, _ := filepath.Glob(fmt.Sprintf("/tmp/seaweedfs-*-%d.sock", port)) // The pattern is well formed.
		for _, path := range paths {
			os.Remove(path)
		}
	}
}

// awaitBucket makes the bucket, and waits until it takes objects. A new server takes one, and then holds the next for some 15 s.
func awaitBucket(ctx context.Context, address string) error {
	client, err := minio.New(address, &minio.Options{Creds: credentials.NewStaticV4(AccessKey, SecretKey, ""), Region: Region, MaxRetries: 1})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, seaweedPatience)
	defer cancel()
	for {
		err := tryBucket(ctx, client)
		if err == nil {
			return nil
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-ctx.Done():
			return errors.Join(err, ctx.Err())
		}
	}
}

func tryBucket(ctx context.Context, client *minio.Client) error {
	err := client.MakeBucket(ctx, BucketName, minio.MakeBucketOptions{})
	if err != nil && minio.ToErrorResponse(err).Code != minio.BucketAlreadyOwnedByYou {
		return err
	}
	for range 3 {
		if _, err := client.PutObject(ctx, BucketName, "ready", strings.NewReader("1"), 1, minio.PutObjectOptions{}); err != nil {
			return err
		}
	}
	return nil
}
