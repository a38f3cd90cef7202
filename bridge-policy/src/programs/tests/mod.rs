#[cfg(target_os = "linux")]
mod ci;

use super::describe;
use super::table::{Operands, Row, rows};
use crate::shell::Word;

fn words(row: &Row, more: &[&str]) -> Vec<Word> {
    row.name.split(' ').chain(more.iter().copied()).map(Word::plain).collect()
}

#[test]
fn every_row_is_found_and_an_option_that_it_does_not_list_is_not_safe() {
    for row in rows() {
        assert_eq!(super::table::find(&words(row, &[])).unwrap().0.name, row.name);
        let has_options = !matches!(row.operands, Operands::AnyText | Operands::Test);
        assert_eq!(
            describe(&words(row, &["--unheard-of"])).unwrap().is_complete,
            !has_options,
            "{}",
            row.name
        );
    }
}
