package bucket

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/minio/minio-go/v7/pkg/s3utils"
)

// Location is a prefix of a bucket, and where that bucket is served. It holds no secret.
type Location struct {
	Bucket   string
	Prefix   string // with no slash at either end; it may be empty
	Endpoint string // an http:// or https:// URL with no path; empty for Amazon S3
	Region   string // the store's region, not Weir's; empty for that of AWS_REGION, or else us-east-1
}

const urlForm = "s3://BUCKET/PREFIX?endpoint=URL&region=R"

var (
	errSecretInURL = errors.New("the URL must hold no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY instead")

	plainWord    = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	secretName   = regexp.MustCompile(`(?i)key|secret|token|password|credential|signature`)
	prefixFolder = regexp.MustCompile(`^[A-Za-z0-9_.=-]+$`)

	// queryEscaper leaves an endpoint's colons and slashes readable, as url.QueryEscape would not.
	queryEscaper = strings.NewReplacer("%", "%25", "&", "%26", "+", "%2B", ";", "%3B")
)

// ParseURL reads s3://BUCKET/PREFIX?endpoint=URL&region=R. Its errors repeat no value, since one may be a misplaced secret.
func ParseURL(text string) (Location, error) {
	// This comes before parsing, because a secret key with a slash in it would be taken for a path.
	if strings.Contains(text, "@") {
		return Location{}, errSecretInURL
	}
	parsed, err := url.Parse(text)
	if err != nil || parsed.Scheme != "s3" || parsed.Host == "" || parsed.Fragment != "" {
		return Location{}, errors.New("give a URL of the form " + urlForm)
	}
	if s3utils.CheckValidBucketNameStrict(parsed.Host) != nil {
		return Location{}, errors.New("a bucket's name is 3 to 63 small letters, digits, dots and hyphens; a server's address goes in ?endpoint=URL")
	}
	location := Location{Bucket: parsed.Host, Prefix: strings.Trim(parsed.Path, "/")}
	if err := checkPrefix(location.Prefix); err != nil {
		return Location{}, err
	}
	if err := location.readParameters(parsed.RawQuery); err != nil {
		return Location{}, err
	}
	return location, nil
}

// checkPrefix allows only what every store keeps as it is written.
func checkPrefix(prefix string) error {
	if prefix == "" {
		return nil
	}
	for folder := range strings.SplitSeq(prefix, "/") {
		if folder == "." || folder == ".." || !prefixFolder.MatchString(folder) {
			return errors.New("a prefix is names of letters, digits and _ . = - with one slash between them, such as weir/prod")
		}
	}
	return nil
}

func (l *Location) readParameters(query string) error {
	parameters, err := url.ParseQuery(query)
	if err != nil {
		return errors.New("the parameters cannot be read; give a URL of the form " + urlForm)
	}
	for name, values := range parameters {
		switch {
		case secretName.MatchString(name):
			return errSecretInURL
		case name != "endpoint" && name != "region":
			return unknownParameter(name)
		case len(values) > 1:
			return fmt.Errorf("%s is given twice", name)
		case values[0] == "":
			return fmt.Errorf("%s is empty; give it a value, or leave it out", name)
		}
	}
	l.Region = parameters.Get("region")
	if l.Region != "" && !plainWord.MatchString(l.Region) {
		return errors.New("region: give a name such as eu-west-1")
	}
	l.Endpoint = strings.TrimRight(parameters.Get("endpoint"), "/")
	if l.Endpoint != "" {
		_, err = parseEndpoint(l.Endpoint)
	}
	return err
}

func unknownParameter(name string) error {
	const longestName = 16 // An access key has 20 characters.
	if len(name) > longestName || !plainWord.MatchString(name) {
		return errors.New("unknown parameter; the parameters are endpoint and region")
	}
	return fmt.Errorf("unknown parameter %q; the parameters are endpoint and region", name)
}

func parseEndpoint(endpoint string) (*url.URL, error) {
	if strings.Contains(endpoint, "@") {
		return nil, errSecretInURL
	}
	parsed, err := url.Parse(endpoint)
	isHTTP := err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https")
	if !isHTTP || parsed.Host == "" || parsed.Path != "" || strings.ContainsAny(endpoint, "?#") {
		return nil, errors.New("endpoint: give an http:// or https:// URL with no path, such as https://s3.example.com")
	}
	return parsed, nil
}

// String returns the URL that ParseURL reads.
func (l Location) String() string {
	var parameters []string
	if l.Endpoint != "" {
		parameters = append(parameters, "endpoint="+queryEscaper.Replace(l.Endpoint))
	}
	if l.Region != "" {
		parameters = append(parameters, "region="+l.Region)
	}
	text := "s3://" + path.Join(l.Bucket, l.Prefix)
	if len(parameters) > 0 {
		text += "?" + strings.Join(parameters, "&")
	}
	return text
}

// Under returns the location of a folder of this one.
func (l Location) Under(name string) Location {
	l.Prefix = path.Join(l.Prefix, name)
	return l
}

// fullKey turns a key that is relative to the prefix into the bucket's own.
func (l Location) fullKey(key string) string {
	if l.Prefix == "" {
		return key
	}
	return l.Prefix + "/" + key
}
