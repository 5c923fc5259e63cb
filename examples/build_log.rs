//! Builds a small log, as a unit test would: `cargo run --example build_log -- OUT`

use binlog_codec::{Server, Value, Writer, table::TableDef};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("give a path for the log")?;
    let orders = TableDef::new("shop", "orders")
        .column("id", "INT UNSIGNED PRIMARY KEY")
        .column("total", "DECIMAL(10,2)")
        .column("paid_at", "DATETIME(3)")
        .column("items", "JSON")
        .build(Server::MYSQL_8_4)?;
    let placed = [1.into(), "19.90".into(), Value::Null, r#"["tea"]"#.into()];
    let paid = [1.into(), "19.90".into(), "2025-03-01 09:30:00.250".into(), placed[3]];

    let mut writer = Writer::for_server(Vec::new(), Server::MYSQL_8_4);
    writer.insert(&orders, &placed)?;
    writer.update(&orders, &placed, &paid)?;
    writer.commit()?;
    Ok(std::fs::write(path, writer.finish()?)?)
}
