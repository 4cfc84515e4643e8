package broker

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
)

// checkRecovered fails if the store has the messages of a stream that the server has not opened. NATS only logs a stream
// that it cannot recover, and goes on without it.
//
// It is for a server that stands alone. In a cluster the stream is made again from the other copies, and the node is not
// ready until it has been.
func checkRecovered(ns *server.Server) error {
	info, err := ns.Jsz(&server.JSzOptions{Account: server.DEFAULT_GLOBAL_ACCOUNT, Streams: true})
	if err != nil {
		return err
	}
	opened := map[string]bool{}
	for _, account := range info.AccountDetails {
		for _, stream := range account.Streams {
			opened[stream.Name] = true
		}
	}
	streamsDir := filepath.Join(info.Config.StoreDir, server.DEFAULT_GLOBAL_ACCOUNT, "streams")
	folders, err := readDirIfAny(streamsDir)
	if err != nil {
		return err
	}
	var leftOut []string
	for _, folder := range folders {
		if opened[folder.Name()] || !strings.HasPrefix(folder.Name(), streamPrefix) {
			continue
		}
		// A crash while a stream is being made leaves a folder with no messages, which is no loss.
		filled, err := holdsMessages(filepath.Join(streamsDir, folder.Name()))
		if err != nil {
			return err
		}
		if filled {
			leftOut = append(leftOut, folder.Name())
		}
	}
	if len(leftOut) == 0 {
		return nil
	}
	return fmt.Errorf("NATS could not open %d of the streams in %s, among them %s; the log above gives the cause. "+
		"Mend that and start again. If it cannot be mended, restore a backup, or move the stream's folder out of there, "+
		"start, and run weir repair", len(leftOut), streamsDir, leftOut[0])
}

func holdsMessages(streamDir string) (bool, error) {
	files, err := readDirIfAny(filepath.Join(streamDir, "msgs"))
	if err != nil {
		return false, err
	}
	for _, file := range files {
		info, err := file.Info()
		if err != nil {
			return false, err
		}
		if filepath.Ext(file.Name()) == ".blk" && info.Size() > 0 {
			return true, nil
		}
	}
	return false, nil
}

func readDirIfAny(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}
