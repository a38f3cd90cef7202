use super::*;

fn json(text: &str) -> Payload {
    text.parse().unwrap()
}

fn dialog(content_type: &str, payload: &str) -> Dialog {
    Dialog::parse(content_type, &json(payload)).unwrap().unwrap()
}

#[test]
fn only_a_plain_true_confirms() {
    let confirm = Confirm::new("Sure?");
    assert_eq!(confirm.read(&json(r#"{"confirmed":true}"#)), Ok(Some(true)));
    assert_eq!(confirm.read(&json(r#"{"confirmed":true,"cancelled":true}"#)), Ok(None));
    for reply in ["null", "true", "[true]", "{}", r#"{"confirmed":"true"}"#, r#"{"confirmed":1}"#] {
        assert!(confirm.read(&json(reply)).is_err(), "{reply}");
    }
}

#[test]
fn every_dialog_reads_its_own_dismissal() {
    let payload = r#"{"title":"t","tool":"t","options":["a"],"questions":[{"question":"q"}]}"#;
    for &content_type in Dialog::CONTENT_TYPES {
        let payload = match content_type {
            SelectWithNote::CONTENT_TYPE => r#"{"title":"t","options":[{"label":"a","value":null}]}"#,
            _ => payload,
        };
        assert_eq!(dialog(content_type, payload).describe(&dismissal(content_type)), Ok(None));
    }
}

#[test]
fn another_type_is_dismissed_only_by_the_exact_shape() {
    assert!(is_dismissal("custom", &json(r#"{ "cancelled": true }"#)));
    assert!(!is_dismissal("custom", &json(r#"{"cancelled":true,"order":7}"#)));
    assert!(!is_dismissal("custom", &json("null")));
}

#[test]
fn a_dialog_that_nobody_could_answer_is_invalid() {
    for (content_type, payload) in [
        ("ui.confirm", r#"["title"]"#),
        ("ui.input", "{}"),
        ("ui.select", r#"{"title":"t","options":[]}"#),
        ("select_with_note", r#"{"title":"t","options":[]}"#),
        ("ask_user_question", r#"{"questions":[]}"#),
        ("ask_user_question", r#"{"questions":[{"question":"q"},{"question":"q"}]}"#),
    ] {
        assert!(Dialog::parse(content_type, &json(payload)).is_err(), "{payload}");
    }
}

#[test]
fn typed_text_picks_an_option_unless_its_case_is_ambiguous() {
    let select = dialog("ui.select", r#"{"title":"t","options":["Yes","no","NO"]}"#);
    assert_eq!(select.reply_from_text("YES"), Ok(Select::reply("Yes")));
    assert_eq!(select.reply_from_text("NO"), Ok(Select::reply("NO")));
    assert_eq!(
        select.reply_from_text("No").unwrap_err().to_string(),
        r#""No" is not one of the options: "Yes", "no", "NO""#
    );
}

#[test]
fn a_reply_repeats_the_questions_as_they_came() {
    let questions = r#"[{"question":"z","extra":1},{"question":"a"}]"#;
    let Dialog::Questions(form) = dialog("ask_user_question", &format!(r#"{{"questions":{questions}}}"#))
    else {
        panic!("not a form");
    };
    assert_eq!(
        form.reply(["1", "2"]).as_str(),
        format!(r#"{{"questions":{questions},"answers":{{"z":"1","a":"2"}},"cancelled":false}}"#)
    );
    assert!(form.read(&json(r#"{"answers":{"other":"1"}}"#)).is_err());
}

#[test]
fn a_noted_choice_is_one_of_the_values() {
    let options = r#"[{"label":"A","value":1},{"label":"B","value":{"x":1,"y":2}}]"#;
    let select = dialog("select_with_note", &format!(r#"{{"title":"t","options":{options}}}"#));
    assert_eq!(select.describe(&json(r#"{"value":{"y":2,"x":1},"note":"n"}"#)), Ok(Some("B (n)".into())));
    assert!(select.describe(&json(r#"{"value":2,"note":""}"#)).is_err());

    for default in [r#""B""#, r#"{"x":1,"y":2}"#, r#"{"label":"B"}"#] {
        let payload = json(&format!(r#"{{"title":"t","options":{options},"defaultOption":{default}}}"#));
        assert_eq!(payload.read::<SelectWithNote>().unwrap().view().parts[0].start, 1, "{default}");
    }
}

#[test]
fn half_a_form_is_no_answer() {
    let form = dialog("ask_user_question", r#"{"questions":[{"question":"a"},{"question":"b"}]}"#);
    assert_eq!(
        form.describe(&json(r#"{"answers":{"a":"1"}}"#)),
        Err(Misfit::new("it has no answer to \"b\""))
    );
    let typed = |text: &str| Filled::new([], text.to_owned());
    assert!(
        form.reply_from_view(&[typed("1")]).is_err()
            && form.reply_from_view(&[typed("1"), typed(" ")]).is_err()
    );
}

#[test]
fn a_choice_by_number_gives_the_value_as_it_was_written() {
    let values = ["1.0", "9007199254740992", "9007199254740993"];
    let options = values.map(|value| format!(r#"{{"label":"same","value":{value}}}"#)).join(",");
    let select = dialog("select_with_note", &format!(r#"{{"title":"t","options":[{options}]}}"#));
    for (at, value) in values.iter().enumerate() {
        let reply = select.reply_from_view(&[Filled::new([at], None)]).unwrap();
        assert_eq!(reply.as_str(), format!(r#"{{"value":{value},"note":""}}"#));
    }
}

#[test]
fn only_what_a_view_offers_answers_it() {
    let confirm = dialog("ui.confirm", r#"{"title":"t"}"#);
    for choices in [&[][..], &[2], &[0, 1], &[0, 0], &[usize::MAX]] {
        assert!(
            confirm.reply_from_view(&[Filled::new(choices.to_vec(), "yes".to_owned())]).is_err(),
            "{choices:?}"
        );
    }
    assert!(confirm.reply_from_view(&[]).is_err());
}

#[test]
fn an_edit_keeps_the_line_ends_of_a_crlf_text() {
    for (prefill, edited, expected) in
        [("a\r\nb", "a\nb\r\nc", "a\r\nb\r\nc"), ("a\r\nb\n", "a\nc\n", "a\r\nc\n"), ("a", "a\nb", "a\nb")]
    {
        let editor = Editor::new("t").prefill(prefill);
        assert_eq!(editor.reply_from_view(&[Filled::new([], edited.to_owned())]), Editor::reply(expected));
    }
}
