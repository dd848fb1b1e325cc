# Prints a catalogue in Dell's format, of at least `bytes` bytes, whose every component is firmware that a reader
# has to keep. The last is a BIOS of `version` for the model numbered `model`; a quarter of the others list that model too.

function display(text) { return "<Display lang=\"en\"><![CDATA[" text "]]></Display>" }

function hex(digits,    text) {
    while (length(text) < digits) text = text sprintf("%04x", int(rand() * 65536))
    return text
}

function models(first,    n, text) {
    for (n = 0; n < 8; n++)
        text = text sprintf("<Model systemID=\"%04X\" systemIDType=\"BIOS\">%s</Model>", first + n, display("R" (first + n)))
    return text
}

function emit(line) {
    print line
    written += length(line) + 1
}

function component(kind, name, release, device, first_model) {
    count++
    emit("  <SoftwareComponent packageID=\"" toupper(hex(8)) "\" path=\"FOLDER" count "M/1/" kind "_" hex(8) "_WN64_" release ".EXE\"" \
        " vendorVersion=\"" release "\" dellVersion=\"A00\" packageType=\"LW64\" size=\"" (1000000 + count) "\"" \
        " hashMD5=\"" hex(32) "\" rebootRequired=\"true\" dateTime=\"2024-08-15T00:00:00+00:00\">")
    emit("    <Name>" display(name " " release) "</Name>")
    emit("    <ComponentType value=\"" kind "\">" display(kind) "</ComponentType>")
    emit("    <Description>" display("This release of " name " is made up, and fixes nothing.") "</Description>")
    emit("    <Criticality value=\"1\">" display("Recommended") "</Criticality>")
    emit("    <SupportedDevices><Device componentID=\"" device "\" embedded=\"1\">" display(name) "</Device></SupportedDevices>")
    emit("    <SupportedSystems><Brand key=\"3\" prefix=\"PE\">" display("PowerEdge") models(first_model) "</Brand></SupportedSystems>")
    emit("    <Cryptography><Hash algorithm=\"SHA256\">" hex(64) "</Hash></Cryptography>")
    emit("  </SoftwareComponent>")
}

BEGIN {
    srand(1)
    emit("<?xml version=\"1.0\" encoding=\"utf-8\"?>")
    emit("<Manifest baseLocation=\"\" version=\"24.08.00\">")
    while (written < bytes)
        component("FRMW", "Adapter " (count % 1000), "1." count ".0", 200000 + count % 1000, model + 8 * (count % 4))
    component("BIOS", "BIOS", version, 159, model)
    emit("</Manifest>")
}
