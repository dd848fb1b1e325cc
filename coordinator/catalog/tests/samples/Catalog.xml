<?xml version="1.0" encoding="utf-16"?>
<!-- Made up, in Dell's format. -->
<Manifest baseLocation="downloads.dell.example" version="24.01" xmlns="openmanage/cm/dm">
  <InventoryComponent path="F0/1/invcol.exe" vendorVersion="23.09" osCode="WIN64"/>
  <SoftwareBundle path="PER750.xml" vendorVersion="24.01">
    <Name><Display lang="en"><![CDATA[A bundle]]></Display></Name>
    <ComponentType value="FRMW"/>
    <Contents><Package path="BIOS_R750_WN64_1.14.1.EXE"/></Contents>
  </SoftwareBundle>
  <SoftwareComponent path="F1/1/BIOS_R750_LN64_1.14.1.BIN" vendorVersion="1.14.1" dellVersion="A00" packageType="LLXP" size="4096" hashMD5="0123456789abcdef0123456789abcdef" rebootRequired="true">
    <Name><Display lang="en"><![CDATA[R750 BIOS]]></Display></Name>
    <ComponentType value="BIOS"><Display lang="en"><![CDATA[BIOS]]></Display></ComponentType>
    <SupportedDevices><Device componentID="159" embedded="1"><Display lang="en"><![CDATA[Device]]></Display></Device></SupportedDevices>
    <SupportedSystems><Brand key="3" prefix="PE"><Model systemID="090E" systemIDType="BIOS"><Display lang="en"><![CDATA[R750]]></Display></Model></Brand></SupportedSystems>
  </SoftwareComponent>
  <SoftwareComponent path="F1/2/BIOS_R750_WN32_1.14.1.EXE" vendorVersion="1.14.1" dellVersion="A00" packageType="LWXP" size="4096" hashMD5="0123456789abcdef0123456789abcdef" rebootRequired="true">
    <Name><Display lang="en"><![CDATA[R750 BIOS]]></Display></Name>
    <ComponentType value="BIOS"><Display lang="en"><![CDATA[BIOS]]></Display></ComponentType>
    <SupportedDevices><Device componentID="159" embedded="1"><Display lang="en"><![CDATA[Device]]></Display></Device></SupportedDevices>
    <SupportedSystems><Brand key="3" prefix="PE"><Model systemID="090E" systemIDType="BIOS"><Display lang="en"><![CDATA[R750]]></Display></Model></Brand></SupportedSystems>
  </SoftwareComponent>
  <SoftwareComponent path="F1/3/BIOS_R750_WN64_1.14.1.EXE" vendorVersion="1.14.1" dellVersion="A00" packageType="LW64" size="4096" hashMD5="0123456789abcdef0123456789abcdef" rebootRequired="true">
    <Name><Display lang="en"><![CDATA[R750 BIOS]]></Display></Name>
    <ComponentType value="BIOS"><Display lang="en"><![CDATA[BIOS]]></Display></ComponentType>
    <SupportedDevices><Device componentID="159" embedded="1"><Display lang="en"><![CDATA[Device]]></Display></Device></SupportedDevices>
    <SupportedSystems><Brand key="3" prefix="PE"><Model systemID="090E" systemIDType="BIOS"><Display lang="en"><![CDATA[R750]]></Display></Model></Brand></SupportedSystems>
    <Cryptography><Hash algorithm="SHA256">ABABABABABABABABABABABABABABABABABABABABABABABABABABABABABABABAB</Hash><Hash algorithm="SHA1">cdcdcdcdcdcdcdcdcdcdcdcdcdcdcdcdcdcdcdcd</Hash><Hash algorithm="MD5">efefefefefefefefefefefefefefefef</Hash></Cryptography>
  </SoftwareComponent>
  <SoftwareComponent path="F2/1/BIOS_R650_WN64_1.15.0.EXE" vendorVersion="1.15.0" dellVersion="A00" packageType="LW64" size="4096" hashMD5="0123456789abcdef0123456789abcdef" rebootRequired="true">
    <Name><Display lang="en"><![CDATA[R650 BIOS]]></Display></Name>
    <ComponentType value="BIOS"><Display lang="en"><![CDATA[BIOS]]></Display></ComponentType>
    <SupportedDevices><Device componentID="159" embedded="1"><Display lang="en"><![CDATA[Device]]></Display></Device></SupportedDevices>
    <SupportedSystems><Brand key="3" prefix="PE"><Model systemID="0912" systemIDType="BIOS"><Display lang="en"><![CDATA[R650]]></Display></Model></Brand></SupportedSystems>
  </SoftwareComponent>
  <SoftwareComponent path="F3/1/iDRAC_WN64_7.10.50.00.EXE" vendorVersion="7.10.50.00" dellVersion="A00" packageType="LW64" size="4096" hashMD5="0123456789abcdef0123456789abcdef" rebootRequired="true">
    <Name><Display lang="en"><![CDATA[iDRAC 9 – for R650 & R750]]></Display></Name>
    <ComponentType value="FRMW"><Display lang="en"><![CDATA[FRMW]]></Display></ComponentType>
    <SupportedDevices><Device componentID="25227" embedded="1"><Display lang="en"><![CDATA[Device]]></Display></Device></SupportedDevices>
    <SupportedSystems><Brand key="3" prefix="PE"><Model systemID="0912" systemIDType="BIOS"><Display lang="en"><![CDATA[R650]]></Display></Model><Model systemID="090E" systemIDType="BIOS"><Display lang="en"><![CDATA[R750]]></Display></Model></Brand></SupportedSystems>
  </SoftwareComponent>
  <SoftwareComponent path="F4/1/Network_WN64_32.42.1000.EXE" vendorVersion="32.42.1000" dellVersion="A00" packageType="LW64" size="4096" hashMD5="0123456789abcdef0123456789abcdef" rebootRequired="true">
    <Name><Display lang="en"><![CDATA[BlueField-3]]></Display></Name>
    <ComponentType value="FRMW"><Display lang="en"><![CDATA[FRMW]]></Display></ComponentType>
    <SupportedDevices><Device componentID="0"><PCIInfo vendorID="15B3" deviceID="A2DC" subVendorID="15B3" subDeviceID="9"/></Device></SupportedDevices>
    <SupportedSystems><Brand key="3" prefix="PE"><Model systemID="090E" systemIDType="BIOS"><Display lang="en"><![CDATA[R750]]></Display></Model></Brand></SupportedSystems>
  </SoftwareComponent>
  <SoftwareComponent path="F5/1/Network_WN64_22.42.1000.EXE" vendorVersion="22.42.1000" dellVersion="A00" packageType="LW64" size="4096" hashMD5="0123456789abcdef0123456789abcdef" rebootRequired="true">
    <Name><Display lang="en"><![CDATA[Another card]]></Display></Name>
    <ComponentType value="FRMW"><Display lang="en"><![CDATA[FRMW]]></Display></ComponentType>
    <SupportedDevices><Device componentID="0"><PCIInfo vendorID="15B3" deviceID="A2DC" subVendorID="15B3" subDeviceID="0010"/></Device></SupportedDevices>
    <SupportedSystems><Brand key="3" prefix="PE"><Model systemID="090E" systemIDType="BIOS"><Display lang="en"><![CDATA[R750]]></Display></Model></Brand></SupportedSystems>
  </SoftwareComponent>
  <SoftwareComponent path="F6\1\Backplane #1_3.72.EXE" vendorVersion="3.72" dellVersion="A00" packageType="LWXP" size="4096" hashMD5="0123456789abcdef0123456789abcdef" rebootRequired="true">
    <Name><Display lang="en"><![CDATA[Backplane]]></Display></Name>
    <ComponentType value="FRMW"><Display lang="en"><![CDATA[FRMW]]></Display></ComponentType>
    <SupportedDevices><Device componentID="107649" embedded="1"><Display lang="en"><![CDATA[Device]]></Display></Device></SupportedDevices>
    <SupportedSystems><Brand key="3" prefix="PE"><Model systemID="090E" systemIDType="BIOS"><Display lang="en"><![CDATA[R750]]></Display></Model></Brand></SupportedSystems>
  </SoftwareComponent>
  <SoftwareComponent path="F7/1/Network_Driver_WN64_22.1.EXE" vendorVersion="22.1" dellVersion="A00" packageType="LW64" size="4096" hashMD5="0123456789abcdef0123456789abcdef" rebootRequired="true">
    <Name><Display lang="en"><![CDATA[A driver]]></Display></Name>
    <ComponentType value="DRVR"><Display lang="en"><![CDATA[DRVR]]></Display></ComponentType>
    <SupportedDevices><Device componentID="108255" embedded="1"><Display lang="en"><![CDATA[Device]]></Display></Device></SupportedDevices>
    <SupportedSystems><Brand key="3" prefix="PE"><Model systemID="090E" systemIDType="BIOS"><Display lang="en"><![CDATA[R750]]></Display></Model></Brand></SupportedSystems>
  </SoftwareComponent>
  <SoftwareComponent path="F8/1/Module_WN64_5.0.EXE" vendorVersion="5.0" dellVersion="A00" packageType="LW64" size="4096" hashMD5="0123456789abcdef0123456789abcdef" rebootRequired="true">
    <Name><Display lang="en"><![CDATA[An application]]></Display></Name>
    <ComponentType value="APAC"><Display lang="en"><![CDATA[APAC]]></Display></ComponentType>
    <SupportedDevices><Device componentID="104684" embedded="1"><Display lang="en"><![CDATA[Device]]></Display></Device></SupportedDevices>
    <SupportedSystems><Brand key="3" prefix="PE"><Model systemID="090E" systemIDType="BIOS"><Display lang="en"><![CDATA[R750]]></Display></Model></Brand></SupportedSystems>
  </SoftwareComponent>
</Manifest>
