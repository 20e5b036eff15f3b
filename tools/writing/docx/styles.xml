<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
<w:styles xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">
  <!-- The look of a Word document. Sizes are in half points, and lengths in twentieths. -->
  <w:docDefaults>
    <w:rPrDefault><w:rPr>
      <w:rFonts w:ascii="Arial" w:hAnsi="Arial" w:eastAsia="$east_asian_font" w:cs="Arial"/>
      <w:sz w:val="21"/><w:szCs w:val="21"/>
      <w:lang w:val="$latin" w:eastAsia="$east_asian" w:bidi="$complex"/>
    </w:rPr></w:rPrDefault>
    <w:pPrDefault><w:pPr>
      <w:widowControl/><w:spacing w:after="160" w:line="276" w:lineRule="auto"/>
    </w:pPr></w:pPrDefault>
  </w:docDefaults>
  <w:style w:type="paragraph" w:default="1" w:styleId="Normal">
    <w:name w:val="Normal"/><w:qFormat/>
    <w:pPr><w:bidi w:val="$right_to_left"/></w:pPr>
  </w:style>
  <w:style w:type="character" w:default="1" w:styleId="DefaultParagraphFont">
    <w:name w:val="Default Paragraph Font"/><w:semiHidden/>
  </w:style>
  <w:style w:type="table" w:default="1" w:styleId="TableNormal">
    <w:name w:val="Normal Table"/><w:semiHidden/>
    <w:tblPr>
      <w:tblCellMar><w:left w:w="108" w:type="dxa"/><w:right w:w="108" w:type="dxa"/></w:tblCellMar>
    </w:tblPr>
  </w:style>
  <w:style w:type="paragraph" w:styleId="Title">
    <w:name w:val="Title"/><w:basedOn w:val="Normal"/><w:next w:val="Normal"/><w:qFormat/>
    <w:pPr>
      <w:keepNext/><w:keepLines/><w:pBdr>
      <w:bottom w:val="single" w:sz="12" w:space="6" w:color="1D4E89"/></w:pBdr>
      <w:spacing w:before="0" w:after="280" w:line="240" w:lineRule="auto"/>
    </w:pPr>
    <w:rPr><w:b/><w:bCs/><w:color w:val="1D4E89"/><w:sz w:val="44"/><w:szCs w:val="44"/></w:rPr>
  </w:style>
  <w:style w:type="paragraph" w:styleId="Heading1">
    <w:name w:val="heading 1"/><w:basedOn w:val="Normal"/><w:next w:val="Normal"/><w:qFormat/>
    <w:pPr>
      <w:keepNext/><w:keepLines/><w:pBdr>
      <w:bottom w:val="single" w:sz="8" w:space="4" w:color="1D4E89"/></w:pBdr>
      <w:spacing w:before="480" w:after="200" w:line="240" w:lineRule="auto"/>
      <w:outlineLvl w:val="0"/>
    </w:pPr>
    <w:rPr><w:b/><w:bCs/><w:color w:val="1D4E89"/><w:sz w:val="36"/><w:szCs w:val="36"/></w:rPr>
  </w:style>
  <w:style w:type="paragraph" w:styleId="Heading2">
    <w:name w:val="heading 2"/><w:basedOn w:val="Normal"/><w:next w:val="Normal"/><w:qFormat/>
    <w:pPr>
      <w:keepNext/><w:keepLines/><w:pBdr>
      <w:bottom w:val="single" w:sz="4" w:space="4" w:color="D5DBE3"/></w:pBdr>
      <w:spacing w:before="400" w:after="160" w:line="240" w:lineRule="auto"/>
      <w:outlineLvl w:val="1"/>
    </w:pPr>
    <w:rPr><w:b/><w:bCs/><w:color w:val="1D4E89"/><w:sz w:val="30"/><w:szCs w:val="30"/></w:rPr>
  </w:style>
  <w:style w:type="paragraph" w:styleId="Heading3">
    <w:name w:val="heading 3"/><w:basedOn w:val="Normal"/><w:next w:val="Normal"/><w:qFormat/>
    <w:pPr>
      <w:keepNext/><w:keepLines/>
      <w:spacing w:before="300" w:after="120" w:line="240" w:lineRule="auto"/>
      <w:outlineLvl w:val="2"/>
    </w:pPr>
    <w:rPr><w:b/><w:bCs/><w:color w:val="1F2933"/><w:sz w:val="25"/><w:szCs w:val="25"/></w:rPr>
  </w:style>
  <w:style w:type="paragraph" w:styleId="Heading4">
    <w:name w:val="heading 4"/><w:basedOn w:val="Normal"/><w:next w:val="Normal"/><w:qFormat/>
    <w:pPr>
      <w:keepNext/><w:keepLines/>
      <w:spacing w:before="240" w:after="80" w:line="240" w:lineRule="auto"/>
      <w:outlineLvl w:val="3"/>
    </w:pPr>
    <w:rPr><w:b/><w:bCs/><w:color w:val="1F2933"/><w:sz w:val="22"/><w:szCs w:val="22"/></w:rPr>
  </w:style>
  <w:style w:type="paragraph" w:styleId="Heading5">
    <w:name w:val="heading 5"/><w:basedOn w:val="Normal"/><w:next w:val="Normal"/><w:qFormat/>
    <w:pPr>
      <w:keepNext/><w:keepLines/>
      <w:spacing w:before="240" w:after="80" w:line="240" w:lineRule="auto"/>
      <w:outlineLvl w:val="4"/>
    </w:pPr>
    <w:rPr><w:b/><w:bCs/><w:color w:val="1F2933"/><w:sz w:val="21"/><w:szCs w:val="21"/></w:rPr>
  </w:style>
  <w:style w:type="paragraph" w:styleId="Heading6">
    <w:name w:val="heading 6"/><w:basedOn w:val="Normal"/><w:next w:val="Normal"/><w:qFormat/>
    <w:pPr>
      <w:keepNext/><w:keepLines/>
      <w:spacing w:before="240" w:after="80" w:line="240" w:lineRule="auto"/>
      <w:outlineLvl w:val="5"/>
    </w:pPr>
    <w:rPr><w:b/><w:bCs/><w:color w:val="616E7C"/><w:sz w:val="21"/><w:szCs w:val="21"/></w:rPr>
  </w:style>
  <w:style w:type="paragraph" w:styleId="ListParagraph">
    <w:name w:val="List Paragraph"/><w:basedOn w:val="Normal"/><w:qFormat/>
    <w:pPr><w:spacing w:before="0" w:after="60"/><w:ind w:left="420"/></w:pPr>
  </w:style>
  <w:style w:type="paragraph" w:styleId="ListBullet">
    <w:name w:val="List Bullet"/><w:basedOn w:val="Normal"/><w:qFormat/>
    <w:pPr><w:numPr><w:numId w:val="1"/></w:numPr><w:spacing w:before="0" w:after="60"/></w:pPr>
  </w:style>
  <w:style w:type="paragraph" w:styleId="ListNumber">
    <w:name w:val="List Number"/><w:basedOn w:val="Normal"/><w:qFormat/>
    <w:pPr><w:numPr><w:numId w:val="2"/></w:numPr><w:spacing w:before="0" w:after="60"/></w:pPr>
  </w:style>
  <w:style w:type="paragraph" w:styleId="ListContinue">
    <w:name w:val="List Continue"/><w:basedOn w:val="ListParagraph"/><w:qFormat/>
  </w:style>
  <w:style w:type="paragraph" w:styleId="Quote">
    <w:name w:val="Quote"/><w:basedOn w:val="Normal"/><w:next w:val="Normal"/><w:qFormat/>
    <w:pPr>
      <w:pBdr>
        <w:top w:val="single" w:sz="4" w:space="5" w:color="F4F6F9"/>
        <w:left w:val="single" w:sz="18" w:space="9" w:color="6C8CB2"/>
        <w:bottom w:val="single" w:sz="4" w:space="5" w:color="F4F6F9"/>
      </w:pBdr>
      <w:shd w:val="clear" w:color="auto" w:fill="F4F6F9"/><w:ind w:left="240"/>
    </w:pPr>
  </w:style>
  <w:style w:type="paragraph" w:customStyle="1" w:styleId="QuoteNote">
    <w:name w:val="Quote Note"/><w:basedOn w:val="Quote"/><w:qFormat/>
    <w:pPr>
      <w:pBdr>
        <w:top w:val="single" w:sz="4" w:space="5" w:color="F4F6F9"/>
        <w:left w:val="single" w:sz="18" w:space="9" w:color="1D4E89"/>
        <w:bottom w:val="single" w:sz="4" w:space="5" w:color="F4F6F9"/>
      </w:pBdr>
      <w:shd w:val="clear" w:color="auto" w:fill="F4F6F9"/>
    </w:pPr>
  </w:style>
  <w:style w:type="paragraph" w:customStyle="1" w:styleId="QuoteTip">
    <w:name w:val="Quote Tip"/><w:basedOn w:val="Quote"/><w:qFormat/>
    <w:pPr>
      <w:pBdr>
        <w:top w:val="single" w:sz="4" w:space="5" w:color="F4F9F5"/>
        <w:left w:val="single" w:sz="18" w:space="9" w:color="1A7F37"/>
        <w:bottom w:val="single" w:sz="4" w:space="5" w:color="F4F9F5"/>
      </w:pBdr>
      <w:shd w:val="clear" w:color="auto" w:fill="F4F9F5"/>
    </w:pPr>
  </w:style>
  <w:style w:type="paragraph" w:customStyle="1" w:styleId="QuoteImportant">
    <w:name w:val="Quote Important"/><w:basedOn w:val="Quote"/><w:qFormat/>
    <w:pPr>
      <w:pBdr>
        <w:top w:val="single" w:sz="4" w:space="5" w:color="F9F6FD"/>
        <w:left w:val="single" w:sz="18" w:space="9" w:color="8250DF"/>
        <w:bottom w:val="single" w:sz="4" w:space="5" w:color="F9F6FD"/>
      </w:pBdr>
      <w:shd w:val="clear" w:color="auto" w:fill="F9F6FD"/>
    </w:pPr>
  </w:style>
  <w:style w:type="paragraph" w:customStyle="1" w:styleId="QuoteWarning">
    <w:name w:val="Quote Warning"/><w:basedOn w:val="Quote"/><w:qFormat/>
    <w:pPr>
      <w:pBdr>
        <w:top w:val="single" w:sz="4" w:space="5" w:color="FAF7F2"/>
        <w:left w:val="single" w:sz="18" w:space="9" w:color="9A6700"/>
        <w:bottom w:val="single" w:sz="4" w:space="5" w:color="FAF7F2"/>
      </w:pBdr>
      <w:shd w:val="clear" w:color="auto" w:fill="FAF7F2"/>
    </w:pPr>
  </w:style>
  <w:style w:type="paragraph" w:customStyle="1" w:styleId="QuoteCaution">
    <w:name w:val="Quote Caution"/><w:basedOn w:val="Quote"/><w:qFormat/>
    <w:pPr>
      <w:pBdr>
        <w:top w:val="single" w:sz="4" w:space="5" w:color="FDF4F5"/>
        <w:left w:val="single" w:sz="18" w:space="9" w:color="CF222E"/>
        <w:bottom w:val="single" w:sz="4" w:space="5" w:color="FDF4F5"/>
      </w:pBdr>
      <w:shd w:val="clear" w:color="auto" w:fill="FDF4F5"/>
    </w:pPr>
  </w:style>
  <w:style w:type="paragraph" w:customStyle="1" w:styleId="Code">
    <w:name w:val="Code"/><w:basedOn w:val="Normal"/><w:qFormat/>
    <w:pPr>
      <w:pBdr><w:top w:val="single" w:sz="4" w:space="5" w:color="D5DBE3"/>
      <w:left w:val="single" w:sz="4" w:space="5" w:color="D5DBE3"/>
      <w:bottom w:val="single" w:sz="4" w:space="5" w:color="D5DBE3"/>
      <w:right w:val="single" w:sz="4" w:space="5" w:color="D5DBE3"/>
      <w:between w:val="single" w:sz="4" w:space="5" w:color="D5DBE3"/></w:pBdr>
      <w:shd w:val="clear" w:color="auto" w:fill="F5F7FA"/><w:bidi w:val="0"/>
      <w:spacing w:before="120" w:after="200" w:line="252" w:lineRule="auto"/>
      <w:ind w:left="120" w:right="120"/>
    </w:pPr>
    <w:rPr>
      <w:rFonts w:ascii="Consolas" w:hAnsi="Consolas" w:cs="Consolas"/><w:noProof/>
      <w:sz w:val="18"/><w:szCs w:val="18"/>
    </w:rPr>
  </w:style>
  <w:style w:type="paragraph" w:customStyle="1" w:styleId="Figure">
    <w:name w:val="Figure"/><w:basedOn w:val="Normal"/><w:next w:val="Caption"/><w:qFormat/>
    <w:pPr>
      <w:spacing w:before="240" w:after="120" w:line="240" w:lineRule="auto"/>
      <w:jc w:val="center"/>
    </w:pPr>
  </w:style>
  <w:style w:type="paragraph" w:styleId="Caption">
    <w:name w:val="caption"/><w:basedOn w:val="Normal"/><w:next w:val="Normal"/><w:qFormat/>
    <w:pPr><w:spacing w:before="0" w:after="240"/><w:jc w:val="center"/></w:pPr>
    <w:rPr><w:color w:val="616E7C"/><w:sz w:val="18"/><w:szCs w:val="18"/></w:rPr>
  </w:style>
  <w:style w:type="paragraph" w:customStyle="1" w:styleId="Rule">
    <w:name w:val="Rule"/><w:basedOn w:val="Normal"/><w:next w:val="Normal"/><w:qFormat/>
    <w:pPr>
      <w:pBdr><w:bottom w:val="single" w:sz="4" w:space="1" w:color="D5DBE3"/></w:pBdr>
      <w:spacing w:before="0" w:after="240" w:line="120" w:lineRule="auto"/>
    </w:pPr>
  </w:style>
  <w:style w:type="paragraph" w:customStyle="1" w:styleId="TableText">
    <w:name w:val="Table Text"/><w:basedOn w:val="Normal"/><w:qFormat/>
    <w:pPr><w:spacing w:before="80" w:after="80" w:line="240" w:lineRule="auto"/></w:pPr>
    <w:rPr><w:sz w:val="19"/><w:szCs w:val="19"/></w:rPr>
  </w:style>
  <w:style w:type="paragraph" w:customStyle="1" w:styleId="TableHeading">
    <w:name w:val="Table Heading"/><w:basedOn w:val="TableText"/><w:qFormat/>
    <w:rPr><w:b/><w:bCs/><w:color w:val="1D4E89"/></w:rPr>
  </w:style>
  <w:style w:type="paragraph" w:styleId="FootnoteText">
    <w:name w:val="footnote text"/><w:basedOn w:val="Normal"/><w:qFormat/>
    <w:pPr><w:spacing w:before="0" w:after="40" w:line="240" w:lineRule="auto"/></w:pPr>
    <w:rPr><w:sz w:val="17"/><w:szCs w:val="17"/></w:rPr>
  </w:style>
  <w:style w:type="paragraph" w:styleId="Footer">
    <w:name w:val="footer"/><w:basedOn w:val="Normal"/><w:qFormat/>
    <w:pPr><w:bidi w:val="0"/><w:spacing w:before="0" w:after="0"/><w:jc w:val="center"/></w:pPr>
    <w:rPr><w:color w:val="616E7C"/><w:sz w:val="17"/><w:szCs w:val="17"/></w:rPr>
  </w:style>
  <w:style w:type="character" w:styleId="FootnoteReference">
    <w:name w:val="footnote reference"/><w:basedOn w:val="DefaultParagraphFont"/><w:qFormat/>
    <w:rPr><w:vertAlign w:val="superscript"/></w:rPr>
  </w:style>
  <w:style w:type="character" w:styleId="Hyperlink">
    <w:name w:val="Hyperlink"/><w:basedOn w:val="DefaultParagraphFont"/><w:qFormat/>
    <w:rPr><w:color w:val="0B62C4"/><w:u w:val="single"/></w:rPr>
  </w:style>
  <w:style w:type="character" w:customStyle="1" w:styleId="InlineCode">
    <w:name w:val="Inline Code"/><w:basedOn w:val="DefaultParagraphFont"/><w:qFormat/>
    <w:rPr>
      <w:rFonts w:ascii="Consolas" w:hAnsi="Consolas" w:cs="Consolas"/><w:noProof/>
      <w:shd w:val="clear" w:color="auto" w:fill="EEF1F5"/>
    </w:rPr>
  </w:style>
  <w:style w:type="table" w:styleId="TableGrid">
    <w:name w:val="Table Grid"/><w:basedOn w:val="TableNormal"/>
    <w:tblPr>
      <w:tblBorders><w:top w:val="single" w:sz="4" w:space="0" w:color="D5DBE3"/>
      <w:left w:val="single" w:sz="4" w:space="0" w:color="D5DBE3"/>
      <w:bottom w:val="single" w:sz="4" w:space="0" w:color="D5DBE3"/>
      <w:right w:val="single" w:sz="4" w:space="0" w:color="D5DBE3"/>
      <w:insideH w:val="single" w:sz="4" w:space="0" w:color="D5DBE3"/>
      <w:insideV w:val="single" w:sz="4" w:space="0" w:color="D5DBE3"/></w:tblBorders>
    </w:tblPr>
  </w:style>
</w:styles>
