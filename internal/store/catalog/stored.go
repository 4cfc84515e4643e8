package catalog

// Stored is the Write that puts back a message which was copied from a catalog's stream.
func Stored(key string, data []byte) Write {
	// Its revisions mean nothing in another stream.
	if key == horizonKey {
		return Write{}
	}
	return Write{key: key, data: data}
}
