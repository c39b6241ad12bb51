//! What an operator meets: metrics, the page, notifications, the chart and the command line's finish.

mod chart;
mod http_limits;
mod init;
mod metrics;
mod notifications;
mod page;
mod terminal;

use crate::support::Site;

const TOKEN: &str = "sesame";

/// Adds lines to the top level of the site's configuration, and gives it an API token.
fn add_to_top(site: &Site, lines: &str) {
    site.write("token", TOKEN);
    site.write("moorline.yml", &format!("{}api_token_file: token\n{lines}\n", site.read("moorline.yml")));
}
