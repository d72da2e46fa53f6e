//! The published JSON Schemas, held against real output.

use std::path::Path;

use serde_json::Value;

/// Fails unless `output` fits `docs/schemas/COMMAND.schema.json`.
#[track_caller]
pub fn assert_fits(command: &str, output: &Value) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../docs/schemas/{command}.schema.json"));
    assert_fits_file(&file, output);
}

/// Fails unless `output` fits the schema in `file`.
#[track_caller]
pub fn assert_fits_file(file: &Path, output: &Value) {
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.enable_format_assertions();
    let index = compiler.compile(file.canonicalize().unwrap().to_str().unwrap(), &mut schemas).unwrap();
    let misfit = schemas.validate(output, index).err().map(|error| format!("{error:#}"));
    assert!(misfit.is_none(), "{}", misfit.unwrap_or_default());
}
