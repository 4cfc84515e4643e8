package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/api"
)

const exportHelp = `Write a tenant's topics to FOLDER/REGION/LOGSET/TOPIC.ndjson, a record a line, with keys, headers
and times. 'weir write TOPIC FILE --format records' takes such a file back.

It covers every region and logset that the key reaches. Only TOPIC and the flags --region and
--logset narrow that; variables and profiles do not. FOLDER must be new or empty.

export.json is written last, and lists each topic's settings, file and count. If records are
missing or a topic fails, the command goes on with the rest, says so, and exits non-zero.`

// exportReport is what export.json holds.
type exportReport struct {
	Complete bool            `json:"complete"`
	Problems []string        `json:"problems,omitempty"`
	Topics   []exportedTopic `json:"topics"`
}

type exportedTopic struct {
	Region  string        `json:"region"`
	Logset  string        `json:"logset"`
	Topic   api.Topic     `json:"topic"`
	File    string        `json:"file"`
	Records int64         `json:"records"`
	Before  client.Millis `json:"before"` // the file has the records that were received before this
	Gaps    []client.Gap  `json:"gaps,omitempty"`
}

// exportJob is one run of `weir export`.
type exportJob struct {
	cmd    *cobra.Command
	conn   connection
	json   bool
	folder string
	only   []string // names or ids of topics
	found  []string // the names and ids of the topics that were chosen

	report       exportReport
	firstProblem error
}

func exportCommand() *cobra.Command {
	var job exportJob
	cmd := &cobra.Command{
		Use: "export FOLDER [TOPIC...]", Short: "Write a tenant's topics to files that 'weir write' takes back", Long: exportHelp, Args: arguments,
		Example: "  weir export acme-data\n  weir export shop-data orders --logset shop",
		RunE: func(cmd *cobra.Command, args []string) error {
			job.cmd, job.folder, job.only = cmd, args[0], args[1:]
			return job.run(cmd.Context())
		},
	}
	cmd.Flags().BoolVar(&job.json, "json", false, "also print export.json")
	job.conn.addFlags(cmd)
	cmd.PersistentFlags().Lookup("region").Usage = "only the region of this `name`"
	cmd.PersistentFlags().Lookup("logset").Usage = "only the logset of this `name` or id"
	return cmd
}

func (j *exportJob) run(ctx context.Context) error {
	cfg, err := j.conn.config(j.cmd)
	if err != nil {
		return err
	}
	regions, err := j.regions(ctx, cfg)
	if err != nil {
		return err
	}
	if err := makeEmptyFolder(j.folder); err != nil {
		return err
	}
	j.report.Topics = []exportedTopic{}
	for _, region := range regions {
		cfg.Region = region
		j.noteProblem("region "+region, j.exportRegion(ctx, cfg))
	}
	if ctx.Err() != nil {
		return fmt.Errorf("%w; the export in %s is not complete", ctx.Err(), j.folder)
	}
	for _, name := range j.only {
		if !slices.Contains(j.found, name) {
			j.noteProblem("topic "+name, api.Errorf(api.NotFound, "no such topic was found"))
		}
	}
	if logset := j.conn.flags.Logset; logset != "" && len(j.found) == 0 && j.firstProblem == nil {
		j.noteProblem("logset "+logset, api.Errorf(api.NotFound, "it does not exist, or has no topics"))
	}
	return j.finish()
}

// regions returns the names of those to export, and warns of a key that sees only part of the tenant.
func (j *exportJob) regions(ctx context.Context, cfg client.Config) (names []string, err error) {
	c, err := client.New(cfg)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	key, err := c.OwnKey(ctx)
	if err != nil {
		return nil, err
	}
	if len(key.Logsets) > 0 || len(key.Topics) > 0 {
		j.cmd.PrintErrln("This key is limited to some logsets or topics, and the export leaves out the others.")
	}
	if j.conn.flags.Region != "" {
		return []string{j.conn.flags.Region}, nil
	}
	regions, err := c.Regions(ctx)
	for _, region := range regions {
		names = append(names, region.Name)
	}
	return names, err
}

func (j *exportJob) exportRegion(ctx context.Context, cfg client.Config) error {
	c, err := client.New(cfg)
	if err != nil {
		return err
	}
	defer c.Close()
	logsets, err := c.Logsets(ctx)
	if err != nil {
		return err
	}
	for _, logset := range logsets {
		if slices.Contains([]string{"", logset.Name, logset.ID}, j.conn.flags.Logset) {
			cfg.LogsetID = logset.ID
			j.noteProblem("logset "+path.Join(cfg.Region, logset.Name), j.exportLogset(ctx, cfg, logset.Name))
		}
	}
	return nil
}

func (j *exportJob) exportLogset(ctx context.Context, cfg client.Config, logset string) error {
	c, err := client.New(cfg)
	if err != nil {
		return err
	}
	defer c.Close()
	topics, err := c.Topics(ctx)
	if err != nil {
		return err
	}
	for _, topic := range topics {
		if len(j.only) > 0 && !slices.Contains(j.only, topic.Name) && !slices.Contains(j.only, topic.ID) {
			continue
		}
		j.found = append(j.found, topic.Name, topic.ID)
		out := exportedTopic{Region: cfg.Region, Logset: logset, Topic: topic}
		out.File = path.Join(fileName(cfg.Region), fileName(logset), fileName(topic.Name)+".ndjson")
		subject := "topic " + path.Join(cfg.Region, logset, topic.Name)
		err := j.exportTopic(ctx, c, &out)
		for _, gap := range out.Gaps {
			j.noteProblem(subject, errors.New(describeGap(gap)))
		}
		j.noteProblem(subject, err)
		if err == nil {
			j.report.Topics = append(j.report.Topics, out)
		}
	}
	return nil
}

// exportTopic writes records in order of time, which keeps each key's order through splits and merges.
func (j *exportJob) exportTopic(ctx context.Context, c *client.Client, out *exportedTopic) error {
	// The end is fixed first, so that a busy topic's export ends.
	present, err := c.Search(ctx, out.Topic.ID, client.SearchRequest{StartTime: client.End, Limit: 1})
	if err != nil {
		return err
	}
	out.Before = present.AsOf
	request := client.SearchRequest{StartTime: client.Begin, EndTime: api.At(out.Before)}
	progress := newProgressBar(j.cmd.ErrOrStderr(), true, out.Topic.Name, -1, inRecords)
	defer progress.finish()
	return writeWhole(filepath.Join(j.folder, filepath.FromSlash(out.File)), func(file io.Writer) error {
		printer := newRecordPrinter(file, true)
		return pages(ctx, c.Search, out.Topic.ID, request, 0, func(page client.SearchResult) error {
			out.Gaps = append(out.Gaps, page.Gaps...)
			out.Records += int64(len(page.Records))
			if !page.Done {
				progress.set(out.Records, out.Records+int64(page.Remaining))
			}
			return printer.print(ctx, page.Records)
		})
	})
}

// noteProblem reports an error, unless it is nil or the command has been interrupted.
func (j *exportJob) noteProblem(subject string, err error) {
	if err == nil || j.cmd.Context().Err() != nil {
		return
	}
	err = fmt.Errorf("%s: %w", subject, err)
	j.cmd.PrintErrln(safe(explain(err)))
	j.report.Problems = append(j.report.Problems, err.Error())
	if j.firstProblem == nil {
		j.firstProblem = err
	}
}

func (j *exportJob) finish() error {
	j.report.Complete = j.firstProblem == nil
	reportPath := filepath.Join(j.folder, "export.json")
	if err := writeWhole(reportPath, func(file io.Writer) error { return printJSON(file, j.report) }); err != nil {
		return err
	}
	if j.json {
		if err := printJSON(j.cmd.OutOrStdout(), j.report); err != nil {
			return err
		}
	}
	if j.firstProblem != nil {
		return fmt.Errorf("the export is not complete, and %s lists why. The first cause is %w", reportPath, j.firstProblem)
	}
	var records int64
	for _, topic := range j.report.Topics {
		records += topic.Records
	}
	j.cmd.PrintErrf("Exported %s of %s to %s\n", recordCount(records), english.Plural(len(j.report.Topics), "topic", ""), safe(j.folder))
	return nil
}
