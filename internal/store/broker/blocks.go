package broker

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/minio/highwayhash"
)

// NATS keeps a stream's messages in numbered block files. It checks a message only when that is read, and then answers
// "not found" for a bad one, so Weir reads the files itself. A message there is:
//
//	length (4) | sequence (8) | time (8) | subject's length (2) | subject | [headers' length (4) | headers] | data | checksum (8)
const (
	messageHead   = 22
	checksumSize  = 8
	hasHeadersBit = 1 << 31
)

// blockNumbers lists a stream folder's blocks, in order.
func blockNumbers(streamDir string) ([]int, error) {
	files, err := readDirIfAny(filepath.Join(streamDir, "msgs"))
	var numbers []int
	for _, file := range files {
		name, isBlock := strings.CutSuffix(file.Name(), ".blk")
		if number, err := strconv.Atoi(name); isBlock && err == nil {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

// blockCheck is how much of a block there is, and how much of that comes before its first bad message.
type blockCheck struct{ size, sound int }

func (b blockCheck) damaged() bool { return b.sound < b.size }

// block is one of a stream's files.
type block struct {
	data []byte
	hash *highwayhash.Digest64
}

// readBlock takes a block that is gone for an empty one, since NATS removes blocks as they are purged.
func readBlock(streamDir string, number int) (block, error) {
	data, err := readFileIfAny(blockPath(streamDir, number))
	if err != nil {
		return block{}, err
	}
	key := sha256.Sum256([]byte(filepath.Base(streamDir) + "-" + strconv.Itoa(number)))
	hash, err := highwayhash.NewDigest64(key[:])
	return block{data, hash}, err
}

func (b block) check() blockCheck {
	check := blockCheck{size: len(b.data)}
	for check.damaged() {
		length := soundLength(b.data[check.sound:], b.hash)
		if length == 0 {
			break
		}
		check.sound += length
	}
	return check
}

func checkBlock(streamDir string, number int) (blockCheck, error) {
	b, err := readBlock(streamDir, number)
	return b.check(), err
}

func blockPath(streamDir string, number int) string {
	return filepath.Join(streamDir, "msgs", strconv.Itoa(number)+".blk")
}

// soundLength returns the length of the message that data begins with, or zero if that is cut or altered.
func soundLength(data []byte, hash *highwayhash.Digest64) int {
	if len(data) < messageHead+checksumSize {
		return 0
	}
	lengthField := binary.LittleEndian.Uint32(data)
	length := int(lengthField &^ hasHeadersBit)
	subjectEnd := messageHead + int(binary.LittleEndian.Uint16(data[20:]))
	if length > len(data) || subjectEnd+checksumSize > length {
		return 0
	}
	body := data[subjectEnd : length-checksumSize]
	if lengthField&hasHeadersBit != 0 {
		if !headersFit(body) {
			return 0
		}
		body = body[4:]
	}
	// A write to a hash never fails.
	hash.Reset()
	_, _ = hash.Write(data[4:20])
	_, _ = hash.Write(data[messageHead:subjectEnd])
	_, _ = hash.Write(body)
	if !bytes.Equal(hash.Sum(nil), data[length-checksumSize:length]) {
		return 0
	}
	return length
}

// headersFit checks the headers' length, which the checksum leaves out.
func headersFit(body []byte) bool {
	if len(body) < 4 {
		return false
	}
	end := 4 + int(binary.LittleEndian.Uint32(body))
	return end <= len(body) && bytes.HasSuffix(body[:end], []byte("\r\n\r\n"))
}
